from unittest.mock import Mock
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from scipy.optimize import minimize

import tissuecast as tc
from tissuecast import skin
from tissuecast.skin.model.solid import make_solid
from validation import skin_robustness
from validation.skin_cases import RATIOS, expansions
from validation.skin_convergence import errors_percent
from validation.skin_paper import TABLE_3, field_error

FACE = skin.Rectangle(width_mm=30, length_mm=60)
WEEK = skin.Protocol([0, 7], [38, 38])
MODELS = ["finite-element", "plane-strain"]


@pytest.fixture(
    scope="module", params=[FACE, skin.Crescent(width_mm=30, length_mm=60, area_cm2=15)]
)
def whole(request):
    return skin.simulate(request.param, skin.Protocol([0, 7, 9.5], [20, 30, 30]), fields=True)


def test_the_whole_balloon_holds_the_volume(whole):
    corners = whole["position_mm"].values[:, whole["balloon"].values]
    assert np.linalg.det(corners).sum(axis=1) / 6000 == pytest.approx([20, 30, 30], rel=1e-6)


def test_new_skin_is_the_integral_of_the_exported_growth(whole):
    volumes = make_solid(whole["rest_mm"].values, whole["hexahedra"].values, 1, 1).volumes[:, 8]
    assert volumes.min() > 0
    expected = (whole["growth"].values - 1) @ volumes / 3 / 100
    assert whole["new_skin_cm2"].values == pytest.approx(expected)


def test_the_files_for_paraview_hold_each_day(whole, tmp_path):
    skin.write_fields(whole, tmp_path / "fields.pvd")
    skin.write_fields(whole, tmp_path / "last.vtu")
    entries = ElementTree.parse(tmp_path / "fields.pvd").findall("Collection/DataSet")
    assert [float(entry.get("timestep")) for entry in entries] == [0, 7, 9.5]
    for name, day in ((entries[1].get("file"), 1), ("last.vtu", 2)):
        grid = meshio.read(tmp_path / name)
        assert grid.points == pytest.approx(whole["position_mm"].values[day])
        assert grid.cell_data["growth"][0] == pytest.approx(whole["growth"].values[day])
    with pytest.raises(tc.InputError, match="fields=True"):
        skin.write_fields(whole[list(skin.OUTPUTS)], tmp_path / "none.vtu")


def test_an_export_is_replaced_whole_or_not_at_all_and_never_by_another(
    whole, tmp_path, monkeypatch
):
    def files():
        return {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}

    skin.write_fields(whole, path := tmp_path / "skin.pvd")
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(ElementTree.ElementTree, "write", Mock(side_effect=OSError("disk full")))
        with pytest.raises(OSError, match="disk full"):
            skin.write_fields(whole.isel(day=[2]), path)
    assert files() == before
    skin.write_fields(whole.isel(day=[2]), path)
    assert sorted(each.name for each in files()) == ["skin.pvd", "visit-001.vtu"]
    path.rename(tmp_path / "kept.pvd")
    with pytest.raises(tc.InputError, match="another export"):
        skin.write_fields(whole, path)


@pytest.mark.parametrize(
    ("rows", "resolution", "message"),
    [
        (2, skin.Resolution(refinement=4, layers=6), "at most 15,000"),
        (100, skin.Resolution(steps_per_week=1000), "at most 20,000"),
        (400, skin.Resolution(refinement=4, layers=3), "3,000,000 values"),
    ],
)
def test_a_run_that_would_not_fit_in_memory_is_refused(rows, resolution, message):
    protocol = skin.Protocol(range(rows), [20] * rows)
    with pytest.raises(tc.InputError, match=message):
        skin.simulate(skin.Rectangle(30, 150), protocol, resolution=resolution, fields=True)


@pytest.mark.parametrize("model", MODELS)
def test_below_the_empty_volume_the_skin_is_unloaded(model):
    result = skin.simulate(FACE, skin.Protocol([0, 7, 14], [0, 4.4, 4.5]), model=model)
    for name in (*skin.OUTPUTS, "pressure_mpa", "height_mm"):
        assert result[name].values == pytest.approx(float(name in RATIOS), abs=1e-12)


@pytest.mark.parametrize("model", MODELS)
def test_after_a_withdrawal_grown_skin_stays_and_goes_slack(model):
    result = skin.simulate(FACE, skin.Protocol([0, 14, 28], [45, 0, 0]), model=model)
    growth = result["growth_avg"].values
    assert growth[1] > 1.1
    assert growth[2] == pytest.approx(growth[1])
    assert float(result["stretch_avg"][2]) == pytest.approx(growth[2], rel=0.015)
    assert float(result["pressure_mpa"][2]) < 1e-4


def test_elastic_skin_returns_to_rest():
    tissue = skin.Skin(growth_rate_per_hour=0)
    last = skin.simulate(FACE, skin.Protocol([0, 7], [38, 0]), tissue).isel(day=-1)
    assert float(last["stretch_max"]) == pytest.approx(1, abs=1e-3)
    assert float(last["new_skin_cm2"]) == 0


def height_of_a_rubber_disc(radius, volume):
    """A neo-Hookean membrane of revolution, clamped at its rim, by minimising its energy."""
    rest = np.linspace(0, 1, 25)

    def profile(free):
        return np.r_[0, free[:23], 1], np.r_[free[23:], 0]

    def energy(free):
        r, z = profile(free)
        along = np.hypot(np.diff(r), np.diff(z)) / np.diff(rest)
        around = (r[1:] + r[:-1]) / (rest[1:] + rest[:-1])
        return np.diff(rest**2) @ (along**2 + around**2 + (along * around) ** -2)

    def excess(free):
        r, z = profile(free)
        frusta = -np.pi / 3 * np.diff(z) @ (r[1:] ** 2 + r[1:] * r[:-1] + r[:-1] ** 2)
        return frusta - volume / radius**3

    hemisphere = np.r_[np.sin(rest[1:-1] * np.pi / 2), np.cos(rest[:-1] * np.pi / 2)]
    held = {"type": "eq", "fun": excess}
    found = minimize(energy, hemisphere, constraints=held, tol=1e-10, options={"maxiter": 500})
    return radius * found.x[23]


def test_under_negligible_skin_a_round_balloon_rises_as_a_membrane_of_revolution():
    expander = skin.Round(diameter_mm=400, empty_height_mm=1, wall_n_per_mm=5)
    tissue = skin.Skin(shear_modulus_mpa=0.02, thickness_mm=0.8, growth_rate_per_hour=0)
    protocol, fine = skin.Protocol([0, 1], [16_000] * 2), skin.Resolution(refinement=2, layers=1)
    result = skin.simulate(expander, protocol, tissue, resolution=fine, fields=True)
    top = result["position_mm"].values[0, result["balloon"].values, 2].max()
    assert top == pytest.approx(height_of_a_rubber_disc(200, 16e6), rel=0.01)


def test_only_the_ratio_of_the_two_stiffnesses_matters():
    stiff = skin.Rectangle(width_mm=30, length_mm=60, wall_n_per_mm=3 * FACE.wall_n_per_mm)
    usual = skin.simulate(FACE, WEEK)
    tripled = skin.simulate(stiff, WEEK, skin.Skin(shear_modulus_mpa=1.65))
    assert tripled["new_skin_cm2"].values == pytest.approx(usual["new_skin_cm2"].values, rel=1e-3)
    assert tripled["pressure_mpa"].values == pytest.approx(3 * usual["pressure_mpa"].values, 1e-3)


def test_a_fat_lens_in_half_agrees_with_a_circle_in_quarter():
    lens = skin.Crescent(
        width_mm=54, length_mm=60, area_cm2=skin.Crescent.areas_cm2(54, 60)[0] + 1e-3
    )
    circle = skin.Round(diameter_mm=20 * np.sqrt(lens.area_cm2 / np.pi))
    half, quarter = (
        skin.simulate(shape, skin.Protocol([0, 7], [70, 70])) for shape in (lens, circle)
    )
    assert half["growth_avg"].values == pytest.approx(quarter["growth_avg"].values, rel=0.01)
    assert half["new_skin_cm2"].values == pytest.approx(quarter["new_skin_cm2"].values, rel=0.03)


def test_nearly_incompressible_skin_does_not_lock():
    def growth(refinement):
        resolution = skin.Resolution(refinement=refinement)
        result = skin.simulate(FACE, WEEK, skin.Skin(poisson=0.49), resolution=resolution)
        return float(result["growth_avg"][-1])

    assert growth(0.7) == pytest.approx(growth(1.4), rel=0.01)


def test_the_default_resolution_is_close_to_a_finer_one():
    expansion = expansions("published")["lower face"]
    default, fine = (
        skin.simulate(expansion.expander, expansion.protocol, resolution=resolution)
        for resolution in (skin.Resolution(), skin.Resolution(refinement=1.7, steps_per_week=8))
    )
    for name, error in errors_percent(default, fine).items():
        assert 0 < abs(error) < (3 if name.endswith("max") else 1)


@pytest.mark.parametrize("name", [name for name in TABLE_3 if name != "anterior scalp"])
def test_the_middle_of_the_published_prior_is_near_table_3(name):
    """The margin and the critical stretch were fitted to this table, so it is no validation."""
    last = expansions("published")[name].simulate({}).isel(day=-1)
    for output, (mean, _) in zip(RATIOS, TABLE_3[name], strict=True):
        if output.endswith("max"):
            assert float(last[output]) == pytest.approx(mean, rel=0.1)
        elif name not in ("posterior scalp", "clavicle"):
            assert float(last[output]) == pytest.approx(mean, rel=0.03)


def test_the_stretch_field_matches_abaqus(data_dir):
    assert field_error(data_dir) < 0.03


def test_random_cases_converge_and_hold_their_volume():
    runs = tc.run(skin_robustness.trial, skin_robustness.design(9), seed=7, workers=1)
    assert runs.failures.empty
    assert runs.outputs["volume_error"].max() < 1e-3
    assert runs.outputs["least_growth_step"].min() >= 0


def test_a_fill_past_the_limit_and_an_unknown_model_are_refused():
    with pytest.raises(tc.InputError, match=r"visit 2.*162 ml"):
        skin.simulate(FACE, skin.Protocol([0, 7], [20, 163]))
    with pytest.raises(tc.InputError, match="plane-strain"):
        skin.simulate(FACE, WEEK, model="2d")


def test_under_stiff_skin_a_soft_full_balloon_neither_pierces_it_nor_leaves_its_pocket():
    expander = skin.Round(30, wall_n_per_mm=0.4, empty_height_mm=3.5)
    tissue = skin.Skin(shear_modulus_mpa=1, margin_mm=10, growth_rate_per_hour=0)
    protocol = skin.Protocol([0], [32])
    with pytest.raises(tc.RunFailed):
        skin.simulate(expander, protocol, tissue, resolution=skin.Resolution(refinement=0.7))
    last = skin.simulate(expander, protocol, tissue, fields=True).isel(day=-1)
    balloon = last["position_mm"].values[np.unique(last["balloon"])]
    assert np.hypot(*balloon[balloon[:, 2] < 4.5, :2].T).max() < 25.5
    assert 20 < balloon[:, 2].max() < 7.5 + float(last["height_mm"])  # Under the outer surface.
    assert last.attrs["refinement"] > 1
