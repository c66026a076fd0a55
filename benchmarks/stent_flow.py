"""A warm flow solve beside a warm-started lattice Boltzmann solver, on the lumens of whole runs.

    python -m benchmarks.stent_flow

Each solver follows every hour's lumen, and is timed wherever it solves again. In every 25th solve
its error is measured against its own fully iterated shear, in the worst column. No rule for
stopping knows that error, so the peer's time is also given as if it had stopped at the first step
from which it stays within 1%. Its velocities are an independent check of ours.
"""

import time
from copy import deepcopy

import numpy as np
import pandas as pd

from benchmarks.lattice_boltzmann import STRIDE, LatticeBoltzmann, error
from tissuecast import stent
from validation.stent_flow import VELOCITY_M_S, hourly_lumens

RUNS = [(0.10, 18), (0.12, 20)]
"""The depth in mm and the days of regeneration."""
PEERS = {
    "Lattice Boltzmann, tuned": LatticeBoltzmann(),
    "The same at the usual lattice velocity, 0.1": LatticeBoltzmann(speed=0.1),
}
CHECKED = 25


def solves(flow, lumens):
    """For each warm solve: its lumen, its shear and its processor seconds."""
    last = flow(lumens[0], VELOCITY_M_S, 0)
    for hour, lumen in enumerate(lumens[1:], 1):
        start = time.process_time()
        shear = flow(lumen, VELOCITY_M_S, hour)
        seconds = time.process_time() - start
        if shear is not last:
            yield lumen, shear, seconds
        last = shear


def ours(lumens):
    converged = stent.NavierStokes(tolerance=1e-5).start()
    for count, (lumen, shear, seconds) in enumerate(solves(stent.NavierStokes().start(), lumens)):
        row = {"seconds": seconds}
        if count % CHECKED == 0:
            row["error"] = error(shear, converged(lumen, VELOCITY_M_S, 0))
        yield row


def peer(settings, lumens):
    lattice, true, before = settings.start(), stent.NavierStokes().start(), None
    for count, (lumen, shear, seconds) in enumerate(solves(lattice, lumens), 1):
        row = {"seconds": seconds}
        if count % CHECKED == 0:
            steps = lattice.steps - before.steps
            course = _iterated(before, lumen, 3 * steps + round(1000 / settings.speed))
            outside = [k for k, each in enumerate(course, 1) if error(each, course[-1]) > 0.01]
            theirs, own = before.axial_velocity(), true.field(lumen, VELOCITY_M_S).u_m_s
            row |= {
                "error": error(shear, course[-1]),
                "steps": steps,
                "needed": STRIDE * (max(outside, default=0) + 1),
                "apart": np.linalg.norm(theirs - own) / np.linalg.norm(own),
            }
        if count % CHECKED == CHECKED - 1:
            before = deepcopy(lattice)
        yield row


def _iterated(lattice, lumen, steps):
    """The shear after each stride."""
    lattice.place(lumen, VELOCITY_M_S)
    course = []
    for _ in range(steps // STRIDE):
        lattice.advance(STRIDE)
        course.append(lattice.shear())
    return course


def main():
    runs = [hourly_lumens(seed, *case) for seed, case in enumerate(RUNS)]
    rows = {name: [] for name in ("Ours", *PEERS)}
    for lumens in runs:
        rows["Ours"] += ours(lumens)
        for name, settings in PEERS.items():
            rows[name] += peer(settings, lumens)
    tables = {name: pd.DataFrame(own) for name, own in rows.items()}
    usual = tables["Ours"]["seconds"].mean()
    for name, table in tables.items():
        each, errors = table["seconds"].mean(), table["error"].dropna()
        print(
            f"{name}: {len(table):,} solves of {1e3 * each:.2f} ms, {each / usual:.1f} times ours"
        )
        print(f"  error in {len(errors)}: median {errors.median():.2%}, worst {errors.max():.2%}")
        if name in PEERS:
            ideal = each * table["needed"].sum() / table["steps"].sum()
            print(f"  stopped with hindsight: {1e3 * ideal:.2f} ms, {ideal / usual:.1f} times ours")
            apart = table["apart"]
            print(f"  velocities from ours: median {apart.median():.1%}, worst {apart.max():.1%}")


if __name__ == "__main__":
    main()
