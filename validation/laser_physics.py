"""The laser's physics against exact results: check values, order of convergence and energy.

python -m validation.laser_physics
"""

import numpy as np

from tissuecast import laser
from tissuecast.laser.model.damage import LIVER, SKIN
from tissuecast.laser.model.half_space import peak_fluence
from tissuecast.laser.model.solver import Problem

GEL, CO2 = laser.Tissue("gel", 0.6, 4.18e6), laser.Optics(0.25, 80.0)
SHOT = laser.Exposure.spot(0.02, [(0, 1)])


def problem_until(end_s, refine=1.0, exposure=SHOT, tissue=GEL, optics=CO2):
    return Problem(exposure, tissue, optics, 25.0, np.array([end_s]), end_s, refine)


def solve(problem):
    """The last rise of a problem that does not boil, and its z, y and x."""
    block = problem.start()
    list(problem.march(block))
    return block.layers(block.depth_modes), *(axis.nodes for axis in block.grid)


def error(problem, rise, z, y, x):
    """The largest difference from the closed form, as a share of the highest rise."""
    cause = (problem.exposure, problem.tissue, problem.optics, problem.end_s)
    exact = laser.closed_form(*cause, depth_mm=z, y_mm=y, x_mm=x).values[0]
    return np.abs(rise - exact).max() / exact.max()


def convergence(refinements=(1, 2, 4)):
    """The errors after 1 s, and the order between each and the next."""
    problems = [problem_until(1.0, refine) for refine in refinements]
    errors = np.array([error(problem, *solve(problem)) for problem in problems])
    return errors, np.log2(errors[:-1] / errors[1:])


if __name__ == "__main__":
    print("Centre, K:", laser.closed_form(SHOT, GEL, CO2, [0.01, 0.1, 1]).values.round(4))
    for where in ("x_mm", "depth_mm"):
        rise = laser.closed_form(SHOT, GEL, CO2, 1, **{where: 0.5}).item()
        print(f"At 1 s and {where} = 0.5, K: {rise:.4f}")
    for name, law in (("Skin", SKIN), ("Liver", LIVER)):
        print(f"{name} at 60 °C dies after {1 / law.integral([0, 1], [60, 60]):.3f} s")
    errors, orders = convergence()
    print("Solver's error at refine 1, 2, 4, %:", (100 * errors).round(3), "order", orders.round(2))
    drill = laser.Exposure.spot(3, [(0, 0.1)])
    run = laser.simulate(drill, GEL, CO2, baseline_c=25, times=[0.1])
    found = sum(run.attrs[name] for name in ("kept_j", "vapour_j", "lost_j"))
    print(f"3 W for 0.1 s: a crater of {float(run['crater_mm'].max()):.2f} mm,", end=" ")
    lossless = peak_fluence(drill, CO2.radius_mm**2 / 4) / GEL.removal_j_per_mm3(25)
    print(f"against {lossless:.2f} mm without conduction,", end=" ")
    print(f"and energy off by {abs(found / run.attrs['absorbed_j'] - 1):.0e} of that absorbed")
