"""The 3-D heat solver beside py-pde, at equal accuracy.

    pip install py-pde==0.59.0
    python -m benchmarks.laser_heat

A still beam of 20 mW heats a gel for 1 s. The error is the largest over a solver's own cells,
against the closed form, as a share of the highest rise. py-pde takes explicit steps at 95% of their
limit, and its compilation is not timed. Ours is refined until it is at least as accurate, and its
time includes making its grid.
"""

import numpy as np
import pde
from scipy.special import ndtr

from benchmarks.laser_fits import timed
from validation.laser_physics import SHOT, error, problem_until, solve

PROBLEM = problem_until(1.0)
MEDIUM = PROBLEM.medium
HALF_WIDTH_MM, DEPTH_MM = 1.5, 1.5


def by_py_pde(shape):
    """The error, and the seconds after compilation."""
    bounds = [(0, DEPTH_MM), *[(-HALF_WIDTH_MM, HALF_WIDTH_MM)] * 2]
    grid = pde.CartesianGrid(bounds, shape)
    z, y, x = (np.linspace(*ends, count + 1) for ends, count in zip(bounds, shape, strict=True))
    down = -np.diff(np.exp(-MEDIUM.absorption * z))
    across, along = (np.diff(ndtr(edges / MEDIUM.beam_variance**0.5)) for edges in (y, x))
    shares = down[:, None, None] * across[:, None] * along
    source = pde.ScalarField(grid, SHOT.power_w * MEDIUM.gain * shares / grid.discretization.prod())
    constants = {"kappa": MEDIUM.diffusivity, "source": source}
    equation = pde.PDE({"u": "kappa * laplace(u) + source"}, consts=constants, bc={"derivative": 0})
    steps = np.ceil(2 * MEDIUM.diffusivity * (grid.discretization**-2).sum() / 0.95)
    solver = pde.EulerSolver(equation, backend="numba", adaptive=False)
    stepper = solver.make_stepper(pde.ScalarField(grid), dt=1 / steps)

    def run():
        state = pde.ScalarField(grid)
        stepper(state, 0.0, 1.0)
        return state.data

    rise, seconds = timed(run, 4)
    return error(PROBLEM, rise, *grid.axes_coords), seconds


def by_ours(refine):
    solution, seconds = timed(lambda: solve(problem_until(1.0, refine)), 10)
    return error(PROBLEM, *solution), seconds, solution[0].shape


if __name__ == "__main__":
    shape = (40, 81, 81)
    their_error, their_s = by_py_pde(shape)
    print(f"py-pde {shape!s:14} error {their_error:.2%}  {1e3 * their_s:7.1f} ms")
    for refine in (0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4):
        our_error, our_s, cells = by_ours(refine)
        verdict = f"  {their_s / our_s:.1f}x faster" if our_error <= their_error else ""
        print(f"ours   {cells!s:14} error {our_error:.2%}  {1e3 * our_s:7.1f} ms{verdict}")
        if verdict:
            break
