"""The laser's results in words and short tables, for the command line and the reports alike."""

from collections.abc import Iterable, Mapping
from decimal import ROUND_FLOOR, Context
from math import isfinite
from typing import Any, NamedTuple

Summary = Mapping[str, Any]

NOT_AN_INTERLOCK = "The tracker is not a safety interlock."
_METHODS = {"diffusion": "Diffusion", "spot": "Spot replay", "scan": "Scan replay"}
_STATISTICS = {"max": "MSE max", "min": "min", "mean": "mean", "median": "median", "iqr": "IQR"}
_STATISTICS |= {"rmse": "RMSE, K", "rmse_max": "Worst frame, K"}
_FITS = {
    "fitted": "Fit to each frame",
    "alpha_rolled": "Rolled forward in α",
    "theta_rolled": "Rolled forward in θ",
}
_CONSTANTS = {
    "gain": "Gain, K·{0}³/J",
    "beam_sigma": "Beam's σ, {0}",
    "diffusivity": "Diffusivity, {0}²/s",
    "absorption": "Absorption, 1/{0}",
    "loss": "Surface loss, 1/{0}",
    "radiation": "Radiated loss, 1/{0}",
    "aspect": "Aspect",
    "blur": "Camera's blur, {0}",
    "lag_s": "Camera's lag, s",
    "cap_c": "Boils at, °C",
    "ambient_c": "Ambient, °C",
    "x": "Offset in x, {0}",
    "y": "Offset in y, {0}",
    "clock_s": "Clock's offset, s",
}


class Table(NamedTuple):
    caption: str
    titles: list[str]
    rows: list[list[str]]


class Account(NamedTuple):
    """A result in brief: a sentence, its key figures as (name, figure, detail), and tables."""

    headline: str
    figures: list[tuple[str, str, str]]
    tables: dict[str, Table]


def spots(summary: Summary) -> Account:
    count, total = summary["frames_with_spot"], summary["recording"]["frames"]
    figures = [("Hottest pixel", _celsius(summary["peak_c"]), "")]
    headline = f"No spot was found in any of the {total:,} frames."
    if count:
        top, unit = summary["highest"], summary["recording"]["length_unit"]
        headline = (
            f"A spot was found in {count:,} of {total:,} frames. It is highest at "
            f"{top['time_s']:.4g} s, {top['amplitude']:.1f} K above its surroundings."
        )
        across = f"σ in {unit}; {top['sigma_minor']:.3g} across"
        figures += [
            ("Centre then", f"{top['x']:.2f}, {top['y']:.2f}", f"x, y in {unit}"),
            ("Width then", number(top["sigma_major"]), across),
            ("Error of fit", f"{number(summary['median_rmse_k'])} K", "the median frame's RMSE"),
        ]
    tables = _dynamics(summary)
    if errors := summary.get("log_fit_errors"):
        rows = [(_FITS[name], each) for name, each in errors.items()]
        tables["log_fit"] = _errors("The log-linear Gaussian", "", rows)
    for name, caption in (("scan", "The fit"), ("validation", "The replay of a separate scan")):
        if errors := summary.get(f"{name}_errors"):
            rows = [(str(gaussians), each) for gaussians, each in errors.items()]
            tables[name] = _errors(f"{caption}, along the incision", "Gaussians", rows)
    return Account(headline, figures, tables)


def learning(summary: Summary) -> Account:
    method, errors, fit = summary["method"], summary["held_out_rmse_k"], summary["fit"]
    headline = f"A {_METHODS[method].lower()} model was learned. " + (
        f"On frames that were kept from its fit, its error was {number(errors[method])} K."
        if isfinite(errors[method])
        else "It could not predict the frames that were kept from its fit, so it is untested."
    )
    rows = [
        [_METHODS[name], number(error, "cannot predict them"), "yes" * (name == method)]
        for name, error in errors.items()
    ]
    caption = "Error on the late frames, after learning from the rest"
    tables = {"methods": Table(caption, ["Method", "RMSE, K", "Chosen"], rows)} | _dynamics(summary)
    if constants := summary.get("effective_constants"):
        unit = fit["recording"]["length_unit"].removesuffix("s")
        rows = [[_CONSTANTS.get(n, n).format(unit), number(v)] for n, v in constants.items()]
        caption = "Effective values: they reproduce the video, and are not the tissue's properties"
        tables["constants"] = Table(caption, ["Constant", "Value"], rows)
    return Account(headline, _agreement(fit, "of fit"), tables)


def prediction(summary: Summary) -> Account:
    peak = summary["peak_c"]
    headline = (
        f"The camera should see a peak of {_celsius(peak['mean'])} at {peak['time_s']:.4g} s."
    )
    figures, tables = [_peak("Predicted peak", peak)], {}
    if comparison := summary.get("comparison"):
        headline += f" It saw {_celsius(comparison['measured_peak_c'])}."
        figures += _agreement(comparison, "of prediction")[1:]
    if errors := summary.get("validation_errors"):
        rows = [(_METHODS[summary["method"]], errors)]
        tables["validation"] = _errors("The prediction along the incision", "Model", rows)
    return _with_depths(Account(headline, figures, tables), summary)


def tracking(summary: Summary) -> Account:
    peak, statuses = summary["peak_c"], summary["statuses"]
    headline = (
        f"The estimated peak of the surface is {_celsius(peak['mean'])} at {peak['time_s']:.4g} s."
    )
    figures = [
        _peak("Peak of the surface", peak),
        ("Hottest pixel", _celsius(summary["measured_peak_c"]), "after the camera's blur and lag"),
        (
            "Frames",
            f"{sum(statuses.values()):,}",
            ", ".join(f"{count:,} {status}" for status, count in statuses.items()),
        ),
    ]
    return _with_depths(Account(headline, figures, {}), summary)


def simulation(summary: Summary) -> Account:
    usual, high = summary["damage_depth_mm"], summary["damage_depth_high_mm"]
    headline = f"The {summary['tissue']} reaches {_celsius(summary['peak_c'])}"
    figures = [
        ("Peak", _celsius(summary["peak_c"]), f"from {summary['baseline_c']:g} °C"),
        ("Depth of damage", f"{usual:.2f} mm", f"{high:.2f} mm if it conducts 30% less"),
    ]
    if summary["crater_depth_mm"]:
        headline += f", and a crater {summary['crater_depth_mm']:.2f} mm deep is cut"
        removed = f"{number(summary['removed_mm3'])} mm³ removed"
        figures.append(("Crater", f"{summary['crater_depth_mm']:.2f} mm", removed))
    headline += f". Damage reaches {usual:.2f} mm down." if usual else ". No tissue dies."
    vapour = f"{summary['vapour_j'] / summary['absorbed_j']:.0%} leaves as vapour"
    figures.append(("Energy absorbed", f"{number(summary['absorbed_j'])} J", vapour))
    rows = [[f"{each['depth_mm']:g} mm", _celsius(each["peak_c"])] for each in summary["below"]]
    table = Table("The hottest point at each depth", ["Depth", "Peak"], rows)
    return Account(headline, figures, {"below": table} if rows else {})


def plan(summary: Summary) -> Account:
    # What is found is rounded down, so that the printed figure keeps the limit too.
    power, duration = (
        _rounded_down(summary[name]) if summary["vary"] in name else f"{summary[name]:g}"
        for name in ("power_w", "duration_s")
    )
    sure, depth = f"{100 * summary['confidence']:g}%", summary["depth_mm"]
    limits = {"limit_c": "{:g} °C", "limit_damage": "a damage of Ω = {:g}"}
    kept = " and ".join(text.format(summary[n]) for n, text in limits.items() if summary[n])
    headline = (
        f"{power} W for {duration} s keeps the point "
        f"{f'{depth:g} mm down' if depth else 'on the surface'} under {kept}, "
        f"with {sure} confidence."
    )
    peak, damage = summary["peak_c"], summary["damage"]
    found = ("Longest exposure", f"{duration} s", f"at {power} W")
    if summary["vary"] == "power":
        found = ("Highest power", f"{power} W", f"for {duration} s")
    likely = f"at {sure}; the median is"
    figures = [
        found,
        ("Peak", _celsius(peak["at_confidence"]), f"{likely} {peak['median']:.1f} °C"),
    ]
    if damage:
        usual = f"{likely} {damage['median']:.2g}"
        figures.append(("Damage, Ω", f"{damage['at_confidence']:.2g}", usual))
    return Account(headline, figures, {})


def exposure(summary: Summary) -> str:
    """A sentence on what the laser does."""
    pulses = f"{summary['pulses']:,} pulses of up to " if summary["pulses"] > 1 else ""
    return (
        f"The beam {'moves' if summary['moves'] else 'is still'}, and gives {pulses}"
        f"{summary['power_w']:.4g} W from {summary['start_s']:.4g} to {summary['end_s']:.4g} s: "
        f"{number(summary['energy_j'])} J in all."
    )


def recording(summary: Summary) -> str:
    """A sentence on what the camera saw."""
    pixel = f" of {summary['pixel_mm']:g} mm" if summary["pixel_mm"] else ""
    return (
        f"The recording has {summary['frames']:,} frames from {summary['start_s']:.4g} to "
        f"{summary['end_s']:.4g} s, each {summary['columns']} × {summary['rows']} pixels{pixel}."
    )


def number(value: float, missing: str = "–") -> str:
    if not isfinite(value):
        return missing
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:.3g}"


def _rounded_down(value: float) -> str:
    # The nudge keeps 0.3, which is stored as 0.2999..., from becoming 0.299.
    return f"{float(Context(3, ROUND_FLOOR).create_decimal(value * (1 + 1e-12))):g}"


def _celsius(value: float) -> str:
    return f"{value:.1f} °C"


def _peak(name: str, peak: Summary) -> tuple[str, str, str]:
    return name, _celsius(peak["mean"]), f"95%: {peak['low']:.1f} to {peak['high']:.1f} °C"


def _agreement(comparison: Summary, kind: str) -> list[tuple[str, str, str]]:
    modelled = f"the model gives {_celsius(comparison['predicted_peak_c'])}"
    return [
        ("Measured peak", _celsius(comparison["measured_peak_c"]), modelled),
        (f"Error {kind}", f"{number(comparison['rmse_k'])} K", "RMSE near the heated place"),
        ("Inside the 95% band", f"{comparison['coverage']:.0%}", "of those pixels"),
    ]


def _with_depths(account: Account, summary: Summary) -> Account:
    if "below" not in summary:
        return account
    usual, high = (
        {None: "past the map", 0: "none"}.get(depth) or f"< {depth:g} mm"
        for depth in (summary["damage_within_mm"], summary["damage_within_high_mm"])
    )
    rows = [
        [f"{each['depth_mm']:g} mm", *_peak("", peak)[1:], f"{peak['time_s']:.4g} s"]
        for each in summary["below"]
        for peak in [each["peak_c"]]
    ]
    caption = f"The hottest point at each depth in {summary['tissue']}"
    return account._replace(
        figures=[*account.figures, ("Depth of damage", usual, f"{high} at the top of the band")],
        tables=account.tables | {"below": Table(caption, ["Depth", "Peak", "Band", "At"], rows)},
    )


def _dynamics(summary: Summary) -> dict[str, Table]:
    if not (constants := summary.get("constants")):
        return {}
    columns = {
        f"{phase.capitalize()} {name.upper()}": terms
        for phase, own in constants.items()
        for name, terms in own.items()
    }
    rows = [
        [
            term,
            *(
                f"{round(own[term], 7):.4g}" if isfinite(own[term]) else "–"
                for own in columns.values()
            ),
        ]
        for term in constants["heating"]["c1"]
    ]
    caption = f"The constants of α(k+1) = C1·α(k) + C0, for frames {summary['frame_s']:.3g} s apart"
    return {"dynamics": Table(caption, ["Term", *columns], rows)}


def _errors(subject: str, title: str, errors: Iterable[tuple[str, Summary]]) -> Table:
    rows = [[name, *(number(each[key]) for key in _STATISTICS)] for name, each in errors]
    caption = f"{subject}: each frame's mean square error (MSE), in K²"
    return Table(caption, [title, *_STATISTICS.values()], rows)
