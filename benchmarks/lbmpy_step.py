"""One step of lbmpy's D2Q9 kernels beside one of the Numba peer, to show that the peer is fair.

    pip install . lbmpy py-cpuinfo   (in an environment of its own, with a C++ compiler)
    python -m benchmarks.lbmpy_step

Both work in single precision on the lumens of one run. The peer's step includes its walls, inlet
and outlet. lbmpy's sweeps the smallest box round the blood, and has no boundaries at all.
"""

import time
from itertools import product

import numpy as np
import pystencils as ps
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_update_rule
from lbmpy.advanced_streaming import Timestep

from benchmarks.lattice_boltzmann import LatticeBoltzmann
from validation.stent_flow import VELOCITY_M_S, hourly_lumens

DAYS, STEPS = (0, 7, 14, 21), 200


def microseconds(advance):
    times = []
    for _ in range(20):
        start = time.process_time()
        advance(STEPS)
        times.append(time.process_time() - start)
    return 1e6 * min(times) / STEPS


def lbmpy(rows, columns, method, pattern):
    """With the streaming pattern "pull" there are two grids, and with "aa" one."""
    grids = [np.zeros((rows + 2, columns + 2, 9), np.float32, order="F") for _ in range(2)]
    source, target = ps.fields("f(9), g(9): float32[2D]", f=grids[0], g=grids[1])
    fields = LBMOptimisation(
        symbolic_field=source, symbolic_temporary_field=target, cse_global=True
    )
    config = ps.CreateKernelConfig(default_dtype="float32", target=ps.Target.CurrentCPU)
    config.cpu.vectorize.enable = config.cpu.vectorize.assume_inner_stride_one = True

    def step(timestep):
        scheme = LBMConfig(
            LBStencil(Stencil.D2Q9),
            method=method,
            relaxation_rate=1.2,
            streaming_pattern=pattern,
            timestep=timestep,
        )
        rule = create_lb_update_rule(lbm_config=scheme, lbm_optimisation=fields)
        return ps.create_kernel(rule, config).compile()

    even, odd = step(Timestep.EVEN), step(Timestep.ODD)
    there = {"f": grids[0], "g": grids[1]}
    back = {"f": grids[1], "g": grids[0]} if pattern == "pull" else there

    def advance(steps):
        for _ in range(steps // 2):
            even(**there)
            odd(**back)

    return advance


if __name__ == "__main__":
    lumens = hourly_lumens(0, 0.11, 19)
    print("Microseconds for a step")
    for day in DAYS:
        lattice = LatticeBoltzmann().start()
        lattice(lumens[24 * day], VELOCITY_M_S, 0)
        box = int(np.ptp(lattice.spans)), lattice.spans.shape[1]
        schemes = product((Method.SRT, Method.TRT), ("pull", "aa"))
        best = min(microseconds(lbmpy(*box, *scheme)) for scheme in schemes)
        print(f"  day {day:2}: peer {microseconds(lattice.advance):.1f}, lbmpy's best {best:.1f}")
