"""Sobol indices of 200 outputs, beside SALib and SciPy, on the same model.

Each time covers the design, the model, the first and total indices, and their 95% intervals.
Eight short scrambles are less accurate than one long sequence, so ours is run again with more
points until its error is no larger than SALib's.

    pip install SALib==1.6.0
    python -m benchmarks.sobol
"""

import time

import numpy as np
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_design
from scipy import stats

import tissuecast as tc
from validation.formula import Formula

N = 8192
SEEDS = range(3)
# Ishigami's function with another pair of constants for each output, so that all are known.
A, B = np.linspace(3, 9, 200), np.linspace(0.02, 0.15, 200)
_PARTS = np.array([(1 + B * np.pi**4 / 5) ** 2 / 2, A**2 / 8, B**2 * np.pi**8 * 8 / 225])
_A, _B, _AC = _PARTS / _PARTS.sum(axis=0)
TRUTH = np.array([[_A, _B, 0 * _A], [_A + _AC, _B, _AC]])


def model(a, b, c):
    terms = np.column_stack([np.sin(a), np.sin(b) ** 2, c**4 * np.sin(a)])
    return terms @ np.array([np.ones_like(A), A, B])


def ours(n, seed):
    """The indices and the widths of their intervals, each of shape (2, input, output)."""
    space = tc.Space(dict.fromkeys("abc", (-np.pi, np.pi)))
    s = tc.sobol_indices(Formula(lambda x: model(**x)), space, n, seed=seed)
    widths = [(high - low)["y"] for low, high in (s.first_interval(), s.total_interval())]
    return np.array([s.first["y"], s.total["y"]]), np.array(widths)


def salib(n, seed):
    problem = {"num_vars": 3, "names": list("abc"), "bounds": [[-np.pi, np.pi]] * 3}
    outputs = model(*salib_design.sample(problem, n, calc_second_order=False, seed=seed).T)
    found = [
        salib_analysis.analyze(problem, y, calc_second_order=False, seed=seed) for y in outputs.T
    ]
    values, halves = (
        np.array([[s[key + suffix] for key in ("S1", "ST")] for s in found]).transpose(1, 2, 0)
        for suffix in ("", "_conf")
    )
    return values, 2 * halves


def scipy_without_intervals(n, seed):
    laws = [stats.uniform(-np.pi, 2 * np.pi)] * 3
    s = stats.sobol_indices(func=lambda x: model(*x).T, n=n, dists=laws, rng=seed)
    return np.array([s.first_order.T, s.total_order.T]), np.nan


def measure(method, n):
    """Print one row, and return the median CPU time and the root-mean-square error."""
    seconds, errors, widths = [], [], []
    for seed in SEEDS:
        start = time.process_time()
        values, width = method(n, seed)
        seconds.append(time.process_time() - start)
        errors.append(values - TRUTH)
        widths.append(width)
    median, error = np.median(seconds), np.sqrt(np.mean(np.square(errors)))
    print(f"{method.__name__:24}{n:8}{median:8.3f}{error:11.5f}{np.mean(widths):12.4f}", flush=True)
    return median, error


def main():
    print(f"{'':24}{'n':>8}{'CPU s':>8}{'RMS error':>11}{'mean width':>12}")
    ours(N, 0)  # Imports are not timed.
    measure(scipy_without_intervals, N)
    peer_seconds, peer_error = measure(salib, N)
    n, (seconds, error) = N, measure(ours, N)
    equal_points = peer_seconds / seconds
    while error > peer_error:
        seconds, error = measure(ours, n := 2 * n)
    equal_error = peer_seconds / seconds
    print(f"Faster than SALib: {equal_points:.0f}x at equal n, {equal_error:.0f}x at equal error")


if __name__ == "__main__":
    main()
