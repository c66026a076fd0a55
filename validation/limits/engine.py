"""The engine's inputs, each past its stated limit."""

from validation.limits.cases import past


@past("runs of a surrogate", says="8,000")
def _():
    return "x = np.random.default_rng(0).random((50_000, 2)); tc.fit_gp(x, x[:, 0])"
