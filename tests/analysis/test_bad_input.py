"""Wrong types, and sizes that would exhaust memory, are refused before any long work."""

import numpy as np
import pytest
import xarray as xr

import tissuecast as tc

LINE, WIDE = tc.Space(a=(0, 1)), tc.Space({f"x{i}": (0, 1) for i in range(20)})
X = np.linspace(0, 1, 6)
SEEN = [tc.Observation("y", 0.5, sd=1)]


def model(x, rng):
    return {"y": np.full(10_000, x["a"])}


def program(**keys):
    return tc.Program(**{"solve": [["echo", "{{ a }}"]], "outputs": "y.csv", **keys})


def many_kernels():
    x = np.random.default_rng(0).random((3000, 50))
    return tc.fit_gp(x[:, :2], x, noise=x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LINE.sobol(4, seed=-1), "seed is -1"),
        (lambda: LINE.latin_hypercube(4, seed=1.5), "seed is 1.5"),
        (lambda: LINE.sobol(True), "whole number"),
        (lambda: LINE.subset(LINE.sobol(20_000), 20_000), "10,000"),
        (lambda: WIDE.sobol(10**7), "10,000,000 points × 20 inputs is over"),
        (lambda: tc.run(model, WIDE.sobol(10), replicates=10**6), "50,000,000"),
        (lambda: tc.run(model, LINE.sobol(30_000), workers=1), "250,000,000"),
        (lambda: tc.run(model, LINE.sobol(3000), times=range(10**5)), "250,000,000"),
        (lambda: tc.run(model, LINE.sobol(4), executor="dask"), "executor is 'dask'"),
        (lambda: tc.propagate(model, LINE, store=3), "store is 3"),
        (lambda: tc.propagate(model, LINE, progress=None), "progress is None"),
        (lambda: tc.propagate(model, WIDE, 10**7), "50,000,000"),
        (lambda: tc.sobol_indices(model, WIDE, 400_000), "50,000,000"),
        (lambda: tc.sobol_indices(model, LINE, groups={"g": 1}), "a list of inputs"),
        (lambda: tc.sobol_indices(tc.run(model, LINE.sobol(4), workers=1), LINE), "fit_gp"),
        (lambda: tc.calibrate(model, LINE, SEEN * 2000, n=10**5), "20,000,000"),
        (lambda: tc.load(None), "name of a file"),
        (lambda: program(timeout="10 min"), "in seconds"),
        (lambda: program(timeout=np.nan), "in seconds"),
        (lambda: program(cores=1.5), "whole number"),
        (lambda: program(environment={"THREADS": 4}), "THREADS is 4"),
        (many_kernels, "400,000,000"),
    ],
)
def test_it_is_refused(call, message):
    with pytest.raises(tc.InputError, match=message):
        call()


def test_a_save_replaces_its_own_kind_and_nothing_else(tmp_path):
    tc.run(model, LINE.sobol(3), workers=1).save(tmp_path / "runs.nc")
    xr.Dataset({"temperature": ("time", X)}).to_netcdf(tmp_path / "video.nc", engine="h5netcdf")
    (tmp_path / "runs.csv").write_text("a,y\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    surrogate = tc.fit_gp(X, X**2)
    for path, content in before.items():
        with pytest.raises(tc.InputError, match="holds no saved surrogate"):
            surrogate.save(path)
        assert path.read_bytes() == content
    tc.fit_gp(X, -X).save(tmp_path / "model.nc")
    surrogate.save(tmp_path / "model.nc")
    assert tc.load(tmp_path / "model.nc").predict([1]).mean == pytest.approx([1], abs=0.01)
