"""The standard test functions of multi-fidelity modelling, on the unit cube, and their designs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

TEST_POINTS = 10_000


def forrester(x):
    return (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)


def forrester_cheap(x):
    return 0.5 * forrester(x) + 10 * (x[:, 0] - 0.5) - 5


def sine_cheap(x):
    return np.sin(8 * np.pi * x[:, 0])


def sine(x):
    return (x[:, 0] - np.sqrt(2)) * sine_cheap(x) ** 2


def currin(x):
    a, b = x.T
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return (1 - np.exp(-0.5 / np.maximum(b, 1e-12))) * ratio


def currin_cheap(x):
    return sum(currin(x + np.array([a, b])) for a in (-0.05, 0.05) for b in (-0.05, 0.05)) / 4


def park(x):
    a, b, c, d = x.T
    return (np.sqrt(a**2 + (b + c**2) * d) - a) / 2 + (a + 3 * d) * np.exp(1 + np.sin(c))


def park_cheap(x):
    a, b, c, _ = x.T
    return (1 + np.sin(a) / 10) * park(x) - 2 * a + b**2 + c**2 + 0.5


def borehole(x, factor=2 * np.pi, offset=1.0):
    low = [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]
    high = [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]
    radius, reach, upper, head, lower, tail, length, conductivity = qmc.scale(x, low, high).T
    log = np.log(reach / radius)
    resistance = offset + 2 * length * upper / (log * radius**2 * conductivity) + upper / lower
    return factor * upper * (head - tail) / (log * resistance)


def borehole_cheap(x):
    return borehole(x, factor=5, offset=1.5)


def curves_cheap(x):
    """A synthetic rise to a plateau, at 200 times."""
    time = np.linspace(0.05, 1, 200)
    return (1 + x[:, :1]) * (1 - np.exp(-(0.5 + 4 * x[:, 1:]) * time))


def curves(x):
    time = np.linspace(0.05, 1, 200)
    ripple = 0.1 * np.sin(3 * x[:, :1] + 4 * time) * np.sqrt(0.05 + x[:, 1:])
    return 1.2 * curves_cheap(x) + ripple


@dataclass(frozen=True)
class Case:
    """Functions and run counts, cheapest first."""

    inputs: int
    functions: tuple[Callable, ...]
    runs: tuple[int, ...]
    nested: bool = True

    def levels(self, seed):
        """Latin hypercubes. If two are nested, the costly one replaces its nearest cheap points."""
        rng = np.random.default_rng(seed)
        designs = [qmc.LatinHypercube(self.inputs, rng=rng).random(n) for n in self.runs]
        if self.nested and len(designs) == 2:
            cheap, costly = designs
            for point in costly:
                cheap = np.delete(cheap, np.argmin(((cheap - point) ** 2).sum(axis=1)), axis=0)
            designs[0] = np.vstack([cheap, costly])
        return [(x, function(x)) for x, function in zip(designs, self.functions, strict=True)]

    def test_set(self, seed, points=TEST_POINTS):
        x = np.random.default_rng([seed, 1]).random((points, self.inputs))
        return x, self.functions[-1](x)


CASES = {
    "forrester": Case(1, (forrester_cheap, forrester), (11, 4)),
    "sine": Case(1, (sine_cheap, sine), (50, 14)),
    "currin": Case(2, (currin_cheap, currin), (60, 15)),
    "park": Case(4, (park_cheap, park), (80, 20)),
    "borehole": Case(8, (borehole_cheap, borehole), (200, 30)),
    "curves": Case(2, (curves_cheap, curves), (150, 100)),
    "borehole-200": Case(8, (borehole,), (200,)),
    "borehole-1000": Case(8, (borehole,), (1000,)),
}


def scores(truth, mean, sd):
    """RMSE over the truth's SD, coverage of the 95% interval, and mean log predictive density."""
    error = truth - mean.reshape(truth.shape)
    # Some peers round a variance to zero. The floor keeps their density finite.
    sd = np.maximum(sd.reshape(truth.shape), 1e-9 * truth.std(axis=0))
    return {
        "error": float(np.sqrt(np.mean(error**2) / truth.var(axis=0).mean())),
        "coverage": float(np.mean(np.abs(error) <= 1.959964 * sd)),
        "density": float(np.mean(-0.5 * (error / sd) ** 2 - np.log(np.sqrt(2 * np.pi) * sd))),
    }
