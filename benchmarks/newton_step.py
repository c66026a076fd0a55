"""One Newton step of the skin's solver, beside FElupe and CalculiX on the same slab.

    python -m benchmarks.newton_step [--elements 30]

The slab is 100 x 100 x 3 mm of neo-Hookean skin in two layers of hexahedra. Its sides are pulled
out by 25% and 15% and clamped, and a uniform oblique force loads it. A step is the residual, the
tangent, its factorisation and one solve. Everything runs on one thread, and each figure is the
best of several whole solutions. The peers integrate the λ term at eight points rather than one,
which accounts for the small difference in displacements.

FElupe is tried with every linear solver that is installed, and the fastest counts. CalculiX's
material is its hyperfoam with exponent 2, which is this one to first order in Poisson's term. It is
timed as the whole job less one that stops at the common starting shape, over the extra iterations,
so that its start-up and files do not count.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from tissuecast import skin
from tissuecast.skin.model.envelope import factorise, solve
from tissuecast.skin.model.mesh import extrude, hexahedra
from tissuecast.skin.model.solid import make_solid, solid_energy

TISSUE = skin.Skin()
SHEAR, LAME = TISSUE.shear_modulus_mpa, TISSUE.lame_mpa
FORCE_N_PER_MM3 = np.array([0.003, 0.002, 0.0005])
STRAIN_OF_SIDES = np.array([0.25, 0.15, -0.22])
STEPS, REPEATS = 4, 10


class Slab:
    def __init__(self, elements):
        line = np.linspace(0, 100, elements + 1)
        grid = extrude(np.dstack(np.meshgrid(line, line, indexing="ij")), np.linspace(0, 3, 3))
        self.nodes = grid.reshape(-1, 3)
        self.cells = hexahedra(np.arange(len(self.nodes)).reshape(grid.shape[:3]))
        self.clamped = np.isin(self.nodes[:, :2], [0, 100]).any(axis=1)
        self.stretched = self.nodes * STRAIN_OF_SIDES
        shares = np.bincount(self.cells.ravel()) / self.cells.size
        self.forces = 100 * 100 * 3 * shares[:, None] * FORCE_N_PER_MM3


def ours(slab):
    solid = make_solid(slab.nodes, slab.cells, SHEAR, LAME)
    growth, tangent = np.ones((len(slab.cells), 8)), np.empty((len(slab.cells), 3, 8, 3, 8))
    fixed, order = np.repeat(slab.clamped[:, None], 3, axis=1), np.arange(len(slab.nodes))
    x, start = slab.nodes + slab.stretched, time.perf_counter()
    for _ in range(STEPS):
        gradient = -slab.forces
        solid_energy(solid, x, growth, gradient, tangent)
        x -= solve(factorise([(solid.cells, tangent)], fixed, order), gradient)
    return (time.perf_counter() - start) / STEPS, x - slab.nodes


def banded_cholesky(matrix, forces):
    lower = sparse.tril(matrix, format="coo")
    band = np.zeros(((lower.row - lower.col).max() + 1, len(forces)), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    return linalg.solveh_banded(band, forces, lower=True, overwrite_ab=True, check_finite=False)


def felupe_solvers():
    """By name; None is FElupe's default."""
    solvers = {"its default solver": None, "banded Cholesky": banded_cholesky}
    with suppress(ImportError):
        import pypardiso

        solvers["PARDISO"] = pypardiso.spsolve
    with suppress(ImportError):
        from sksparse.cholmod import analyze

        analysed = {}

        def cholmod(matrix, forces):
            matrix = matrix.tocsc()
            if matrix.nnz not in analysed:
                analysed[matrix.nnz] = analyze(matrix)
            analysed[matrix.nnz].cholesky_inplace(matrix)
            return analysed[matrix.nnz](forces)

        solvers["CHOLMOD"] = cholmod
    return solvers


def felupe(slab, solver):
    import felupe as fem

    region = fem.RegionHexahedron(fem.Mesh(slab.nodes, slab.cells, "hexahedron"))
    field = fem.FieldContainer([fem.Field(region, dim=3, values=slab.stretched.copy())])
    body = fem.SolidBody(fem.NeoHookeCompressible(mu=SHEAR, lmbda=LAME), field)
    load = fem.PointLoad(field, np.arange(len(slab.nodes)), slab.forces)
    fixed, free = fem.dof.partition(field, {"sides": fem.Boundary(field[0], mask=slab.clamped)})
    sides = slab.stretched.ravel()[fixed]
    options = {"solver": solver} if solver else {}
    start = time.perf_counter()
    result = fem.newtonraphson(
        items=[body, load], dof0=fixed, dof1=free, ext0=sides, verbose=False, **options
    )
    return (time.perf_counter() - start) / result.iterations, result.x[0].values


def calculix(slab):
    (few, fast, _), (many, slow, moved) = (
        min((_ccx(slab, loaded) for _ in range(3)), key=lambda found: found[1])
        for loaded in (False, True)
    )
    return (slow - fast) / (many - few), moved


def _ccx(slab, loaded):
    """The iterations, seconds and displacements of a job that stretches the slab, then loads it."""

    def step(held):
        return [
            "*STEP, NLGEOM\n*STATIC\n*BOUNDARY, OP=NEW",
            *(
                f"{n + 1}, {i + 1}, {i + 1}, {slab.stretched[n, i]:.10g}"
                for n in held
                for i in range(3)
            ),
        ]

    numbered = partial(enumerate, start=1)
    lines = [
        "*NODE, NSET=EVERY",
        *(f"{n}, {x:.10g}, {y:.10g}, {z:.10g}" for n, (x, y, z) in numbered(slab.nodes)),
        "*ELEMENT, TYPE=C3D8, ELSET=SLAB",
        *(", ".join(map(str, [n, *cell + 1])) for n, cell in numbered(slab.cells)),
        # Two equal terms, because with N=1 version 2.20 finds its matrix singular.
        "*MATERIAL, NAME=SKIN\n*HYPERFOAM, N=2",
        ", ".join(map(str, 2 * [SHEAR / 2, 2.0] + 2 * [TISSUE.poisson])),
        "*SOLID SECTION, ELSET=SLAB, MATERIAL=SKIN",
        *step(range(len(slab.nodes))),
    ]
    if loaded:
        lines += ["*END STEP", *step(np.flatnonzero(slab.clamped)), "*CLOAD"]
        lines += [f"{n}, {i + 1}, {f[i]:.10g}" for n, f in numbered(slab.forces) for i in range(3)]
    lines += ["*NODE PRINT, NSET=EVERY\nU\n*END STEP\n"]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "slab.inp").write_text("\n".join(lines))
        start = time.perf_counter()
        log = subprocess.run(
            ["ccx", "-i", "slab"], cwd=folder, capture_output=True, text=True, check=True
        ).stdout
        seconds = time.perf_counter() - start
        rows = (Path(folder) / "slab.dat").read_text().splitlines()[-len(slab.nodes) :]
    return len(re.findall(r"^ iteration \d+", log, re.M)), seconds, np.loadtxt(rows)[:, 1:]


def in_turns(solutions):
    """The best of each. They take turns, so that all meet the same load on the machine."""
    rounds = [{name: solution() for name, solution in solutions.items()} for _ in range(REPEATS)]
    return {name: min((each[name] for each in rounds), key=lambda r: r[0]) for name in solutions}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--elements", type=int, default=30, help="along each side")
    slab = Slab(parser.parse_args().elements)
    os.environ["OMP_NUM_THREADS"] = "1"
    solutions = {"tissuecast": partial(ours, slab)}
    for name, solver in felupe_solvers().items():
        solutions[f"FElupe, {name}"] = partial(felupe, slab, solver)
    with threadpool_limits(1):
        found = in_turns(solutions)
    if shutil.which("ccx"):
        found["CalculiX"] = calculix(slab)
    own_seconds, own = found["tissuecast"]
    print(
        f"{3 * (~slab.clamped).sum():,} unknowns; displacements reach {abs(own).max():.1f} mm, "
        f"and {abs(own - slab.stretched).max():.1f} mm from the starting shape"
    )
    print(f"{'':28}{'ms a step':>10}{'ratio':>8}{'largest difference, mm':>24}")
    for name, (seconds, moved) in found.items():
        difference = abs(moved - own).max()
        print(f"{name:28}{1000 * seconds:10.1f}{seconds / own_seconds:8.1f}{difference:24.3f}")
