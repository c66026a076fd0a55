"""The figures and sentences that a study's report and its printed table share."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

METHODS = {
    "single": "the costly runs alone",
    "ar1": "linear in the cheaper level (AR1)",
    "nargp": "nonlinear in the cheaper level (NARGP)",
}


class Row(NamedTuple):
    """One output in words. A curve is given at its end."""

    name: str
    mean: str
    span: str
    sd: str
    leader: str
    error: str


ROW_TITLES = Row("Output", "Mean", "95% of outcomes", "SD", "Matters most", "Surrogate error / SD")


def rows(summary: Mapping[str, Any]) -> list[Row]:
    """A row for each output in a study's summary."""
    found = []
    for name, output in summary["outputs"].items():
        mean, sd, low, high = (last(output[key]) for key in ("mean", "sd", "low", "high"))
        shares = {each: last(index["value"]) for each, index in output["sobol_total"].items()}
        leader = max(shares, key=shares.__getitem__)
        place = {dim: values[-1] for dim, values in output["coordinates"].items()}
        found.append(
            Row(
                name + at(place),
                rounded(mean, sd),
                f"{rounded(low, sd)} to {rounded(high, sd)}",
                f"{sd:.3g}",
                f"{leader} ({shares[leader]:.0%})" if shares[leader] > 0 else "none",
                percent(summary["surrogate"]["check"][name]["rmse_over_sd"]),
            )
        )
    return found


def last(values: Any) -> float:
    return float(np.ravel(values)[-1])


def axis(dim: object) -> str:
    """A dimension's name. That of a plain array was made up when it was run."""
    return re.sub(r".+_dim_\d+$", "index", str(dim))


def at(place: Mapping[str, Any]) -> str:
    parts = (
        f"{axis(dim)} {v if isinstance(v, str) else format(v, 'g')}" for dim, v in place.items()
    )
    return f" at {', '.join(parts)}" if place else ""


def rounded(value: float, sd: float) -> str:
    """`value`, to the digits that its standard deviation leaves a meaning."""
    digits = 3 + math.log10(abs(value) / sd) if value and sd > 0 else 6
    return f"{value:.{min(max(int(digits), 3), 12)}g}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%" if share >= 1e-4 else "<0.01%"


def chance(given: Mapping[str, Any]) -> str:
    limits = " and ".join(f"{side} {given[side]:g}" for side in ("above", "below") if side in given)
    low, high = given["confidence_interval"]
    return (
        f"The chance that {given['output']}{at(given['at'])} is {limits}: {given['chance']:.1%} "
        f"(95% confidence interval {low:.1%} to {high:.1%})."
    )


def basis(surrogate: Mapping[str, Any]) -> str:
    """What a surrogate rests on, and whether the cheaper levels were of use."""
    *cheap, costly = surrogate["points"]
    if not cheap:
        return f"The surrogate was fitted at {costly:,} points."
    helped = [name for name, row in surrogate["check"].items() if row["method"] != "single"]
    if not helped:
        verdict = "did not help, so it rests on the costly ones alone"
    else:
        verdict = "helped" + ("" if len(helped) == len(surrogate["check"]) else " for some outputs")
    counts = " + ".join(f"{count:,}" for count in cheap)
    return (
        f"The surrogate was fitted at {counts} cheap and {costly:,} costly points. "
        f"The cheap runs {verdict}."
    )


def accuracy(reached: Mapping[str, Any]) -> str:
    target = f", for a target of {percent(reached['target'])}" if reached["target"] else ""
    return (
        f"Runs were added up to a cost of {duration(reached['cost_seconds'])}. The worst output's "
        f"error is then estimated at {percent(reached['error'])} of its SD{target}."
    )


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{1000 * seconds:.3g} ms"


def sources(output: Mapping[str, Any]) -> str:
    """Where the variance in one output's summary comes from."""
    parts = {source: last(variance) for source, variance in output["variance"].items()}
    share = {source: percent(part / sum(parts.values())) for source, part in parts.items()}
    own = f", the simulator's own randomness {share['simulator']}" if parts["simulator"] else ""
    end = " at the curve's end" if output["coordinates"] else ""
    return (
        f"Of the variance{end}, the inputs cause {share['inputs']}{own} and the surrogate's error "
        f"{share['surrogate']}."
    )
