"""The stent's results in words, from their `to_dict`. Reports, terminal and page share these."""

import math
from collections.abc import Mapping
from typing import Any

from tissuecast.report.study_words import duration
from tissuecast.stent.model.limits import RESTENOSIS_MM2

Summary = Mapping[str, Any]

OUTPUT_NAMES = {
    "neointima_mm2": "Neointima, mm²",
    "thickness_mm": "Greatest thickness, mm",
    "stenosis_percent": "Stenosis, % of diameter",
}
INPUT_NAMES = {
    "velocity_m_s": ("Peak velocity", "m/s"),
    "depth_mm": ("Depth of the strut", "mm"),
    "regeneration_days": ("Regeneration time", "days"),
}
FLOW_NAMES = {
    "navier-stokes": "True flow",
    "nearest-1": "Nearest neighbour I",
    "nearest-2": "Nearest neighbour II",
    "poiseuille": "Poiseuille",
    "scheduled": "Scheduled",
    "on-demand": "On demand",
}
RESTENOSIS = (
    f"Restenosis is a neointima of over {RESTENOSIS_MM2} mm², half of the healthy lumen, or a "
    "lumen that has closed. The clinic's rule, half of the diameter lost, is met far sooner."
)
FORECAST_TITLES = ("Mean", "Its 95% confidence interval", "SD", "95% of outcomes")
COMPARISON_TITLES = (
    "Flow model",
    "Time per run",
    "Speed-up",
    "Mean, mm²",
    "Bias (95% interval)",
    "p, paired",
    "SD, mm²",
    "Chance of restenosis",
)
SPREAD_TITLES = (
    "Flow model",
    "Mean, mm²",
    "SD, mm²",
    "Aleatoric bound, mm²",
    "Coefficient of variation",
    "Its aleatoric part",
    "p, unpaired",
    "Correlation with the truth",
)


def figure(output: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{1 if output == 'stenosis_percent' else 3}f}"


def span(output: str, ends: Any, sign: str = "") -> str:
    return " to ".join(figure(output, end, sign) for end in ends)


def share(value: float, sign: str = "") -> str:
    return "none" if math.isnan(value) else f"{value:{sign}z.1%}"


def shares(estimate: Summary, sign: str = "") -> str:
    """A share, with its confidence interval in brackets."""
    low, high = (share(end, sign) for end in estimate["confidence_interval"])
    return f"{share(estimate['estimate'], sign)} ({low} to {high})"


def p_value(p: float) -> str:
    return "none" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def flow_name(name: str) -> str:
    return FLOW_NAMES.get(name, name)


def settings(case: Summary) -> list[tuple[str, str]]:
    """The rows of a table that describes a case."""
    rows = []
    for name, known in case["inputs"].items():
        ends = known if isinstance(known, tuple) else [known]
        title, unit = INPUT_NAMES[name]
        rows.append((title, f"{' to '.join(f'{end:g}' for end in ends)} {unit}"))
    struts = case["struts"]
    apart = f", {struts['spacing_mm']:g} mm apart" if struts["count"] > 1 else ""
    early = case.get("endothelium", {}).get("share_at_day_3", "other")
    course = {None: "Even", "other": "Your own"}.get(early) or f"{early:.0%} by day 3"
    threshold = case.get("inhibition", {}).get("threshold_pa")
    return [
        *rows,
        ("Struts in each wall", f"{struts['count']}{apart}"),
        ("Their thickness × width", f"{struts['thickness_mm']:g} × {struts['width_mm']:g} mm"),
        ("Regrowth of endothelium", course),
        ("Shear that stops growth", "Your own rule" if threshold is None else f"{threshold:g} Pa"),
    ]


def simulation_headline(summary: Summary) -> str:
    grown = f"{summary['neointima_mm2'][-1]:.3f} mm² of neointima"
    if summary["occluded"]:
        return f"This run grows {grown} and closes the lumen, which counts as restenosis."
    side = "over" if summary["restenosis"] else "under"
    return (
        f"By day {summary['day'][-1]} this run grows {grown}, {side} the {RESTENOSIS_MM2} mm² that "
        f"counts as restenosis. It loses {summary['stenosis_percent'][-1]:.0f}% of the diameter at "
        "the narrowest place."
    )


def forecast_headline(summary: Summary) -> str:
    """One case's mean and chance. Show the chance's scope with it."""
    chance = summary["chance_of_restenosis"]
    low, high = map(share, chance["confidence_interval"])
    return (
        f"By day {summary['day']} the neointima averages {summary['neointima_mm2']['mean']:.3f} "
        f"mm². The chance of restenosis is {share(chance['estimate'])} (95% confidence interval "
        f"{low} to {high})."
    )


def cases(summary: Summary) -> list[Summary]:
    """The one or two cases of a forecast."""
    return [summary, summary["other"]] if "other" in summary else [summary]


def names(summary: Summary) -> list[str]:
    return distinct([each["case"]["name"] for each in cases(summary)])


def distinct(given: list[str]) -> list[str]:
    """The names of one or two cases, numbered if they are equal."""
    twins = len(set(given)) < len(given)
    return [f"{name} ({number})" if twins else name for number, name in enumerate(given, 1)]


def cautions(summary: Summary) -> list[str]:
    """Of the one or two cases, each under its name if there are two."""
    return [
        f"{name}: {caution}" if "other" in summary else caution
        for name, each in zip(names(summary), cases(summary), strict=True)
        for caution in each["cautions"]
    ]


def forecast_rows(summary: Summary) -> list[list[str]]:
    """Each output's name, and then its `FORECAST_TITLES`."""
    return [
        [
            name,
            figure(output, summary[output]["mean"]),
            span(output, summary[output]["confidence_interval"]),
            figure(output, summary[output]["sd"]),
            span(output, (summary[output]["low"], summary[output]["high"])),
        ]
        for output, name in OUTPUT_NAMES.items()
    ]


def difference(summary: Summary) -> str:
    first, second = names(summary)
    area = summary["difference"]["neointima_mm2"]
    low, high = area["confidence_interval"]
    side = "more" if low > 0 else "less"
    finding = f"These runs show {side} neointima with “{second}” than with “{first}”"
    if low <= 0 <= high:
        finding = f"These runs cannot tell the neointima with “{second}” from that with “{first}”"
    return (
        f"{finding}: the difference is {area['estimate']:+z.3f} mm² (95% confidence interval "
        f"{span('neointima_mm2', (low, high), '+')})."
    )


def difference_rows(summary: Summary) -> list[list[str]]:
    """Each output's name, the second case's mean less the first's, and its confidence interval."""
    gaps = summary["difference"]
    rows = [
        [name, figure(k, gaps[k]["estimate"], "+"), span(k, gaps[k]["confidence_interval"], "+")]
        for k, name in OUTPUT_NAMES.items()
    ]
    chance = gaps["chance_of_restenosis"]
    value, *ends = (
        f"{100 * v:+z.1f}" for v in (chance["estimate"], *chance["confidence_interval"])
    )
    return [*rows, ["Chance of restenosis, percentage points", value, " to ".join(ends)]]


def drivers(summary: Summary) -> str:
    if not (sobol := summary["sobol"]):
        return "No uncertain input moves the area, so there are no Sobol indices."
    total = sorted(sobol["total"].items(), key=lambda pair: -pair[1]["estimate"])
    parts = [f"{INPUT_NAMES[name][0].lower()} {index['estimate']:.0%}" for name, index in total]
    return (
        f"Shares of the final area's variance: {', '.join(parts)}, and the cells' own randomness "
        f"{sobol['randomness']['estimate']:.0%}."
    )


def basis(summary: Summary) -> str:
    true, cheap = summary["runs"]["true"], summary["runs"]["cheap"]
    method = f"Quasi-Monte Carlo on {true:,} true runs"
    if cheap:
        method = f"Multi-fidelity Monte Carlo on {cheap:,} cheap runs, corrected by {true:,} true"
    return f"{method}{' for each case' if 'other' in summary else ''}, with seed {summary['seed']}."


def comparison_headline(summary: Summary) -> str:
    true, *_ = summary["flows"].values()
    biased = [
        flow_name(name)
        for name, own in summary["flows"].items()
        if own["against_true_flow"] and own["against_true_flow"]["p_paired"] < 0.01
    ]
    verdict = f"The mean is biased (paired t-test, p < 0.01) with: {', '.join(biased)}."
    if not biased:
        verdict = "No other flow model's mean differs from that at p < 0.01 (paired t-test)."
    return (
        f"With the true flow, {summary['samples']:,} runs average "
        f"{true['mean_mm2']['estimate']:.3f} mm² of neointima by day {summary['case']['days']}. "
        + verdict
        * (len(summary["flows"]) > 1)
    ).rstrip()


def comparison_rows(summary: Summary) -> list[list[str]]:
    """Each flow model's `COMPARISON_TITLES`."""
    rows = []
    for name, own in summary["flows"].items():
        against = own["against_true_flow"]
        rows.append(
            [
                flow_name(name),
                duration(own["seconds_per_run"]["total"]),
                f"{own['speed_up']:.1f}×",
                f"{own['mean_mm2']['estimate']:.3f}",
                shares(against["bias"], "+") if against else "",
                p_value(against["p_paired"]) if against else "",
                f"{own['sd_mm2']['estimate']:.3f}",
                shares(own["chance_of_restenosis"]),
            ]
        )
    return rows


def spread_rows(summary: Summary) -> list[list[str]]:
    """Each flow model's `SPREAD_TITLES`."""

    def ranged(estimate: Summary) -> str:
        ends = span("neointima_mm2", estimate["confidence_interval"])
        return f"{estimate['estimate']:.3f} ({ends})"

    rows = []
    for name, own in summary["flows"].items():
        against = own["against_true_flow"]
        rows.append(
            [
                flow_name(name),
                ranged(own["mean_mm2"]),
                ranged(own["sd_mm2"]),
                f"{own['aleatoric_sd_mm2']:.3f}",
                share(own["coefficient_of_variation"]),
                share(own["aleatoric_coefficient_of_variation"]),
                p_value(against["p_unpaired"]) if against else "",
                f"{against['correlation']:.2f}".replace("nan", "none") if against else "",
            ]
        )
    return rows
