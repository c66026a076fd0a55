"""What a patient's visits say, in words and tables."""

from typing import Any

from tissuecast.report.skin_names import PARAMETER_NAMES, Table, counted, listed
from tissuecast.skin.visit_fit import VisitFit
from tissuecast.skin.visits import KINDS

_MOST_NAMED = 4
_VERDICTS = {
    "used": "Used",
    "impossible": "Flagged: no assumed tissue gives it",
    "conflicting": "Flagged: at odds with the others",
    "doubted": "Flagged: most of its kind are",
}


def fitted_to(fit: VisitFit) -> str:
    """The opening of a sentence about a result that rests on the visits."""
    count, flagged = len(fit.measurements), len(fit.flagged)
    whole = counted(count, "measurement")
    if flagged == count:
        return f"Without the {whole}, which the model cannot explain"
    if flagged:
        return f"Fitted to {count - flagged} of {whole} ({flagged} flagged)"
    return f"Fitted to {whole}"


def warnings(fit: VisitFit) -> list[str]:
    """The measurements that were flagged, and the unknowns that the rest push to a bound."""
    found = []
    if flagged := fit.flagged.to_dict("records"):
        named = [_doubt(fit, row) for row in flagged[:_MOST_NAMED]]
        if more := len(flagged) - len(named):
            named.append(f"and {more} more")
        found.append(
            f"The model cannot explain {counted(len(flagged), 'measurement')}, flagged and left "
            f"out of the fit: {'; '.join(named)}. Check the values, their units and the fills. If "
            "those are right, the model does not describe this patient, and its figures should "
            "not be relied on."
        )
    if pushed := _names(fit, fit.unknowns["at_edge"]):
        found.append(
            f"The measurements push an unknown to an end of its assumed range: {listed(pushed)}. "
            "The truth may lie beyond it, which the result does not allow for. Check the "
            "measurements, or widen that range."
        )
    return found


def informed(fit: VisitFit) -> str:
    """Which unknowns the visits narrowed, and which they did not."""
    some, rest = (_names(fit, fit.unknowns["informed"] == each) for each in (True, False))
    if not some:
        return "The visits did not inform any of the unknowns, which keep their assumed ranges."
    if not rest:
        return "The visits informed every unknown."
    return f"The visits informed: {listed(some)}. They did not inform: {listed(rest)}."


def measurement_table(fit: VisitFit) -> Table:
    rows = [["Measurement", "Day", "Value ± error", "The model's 95% range", "Verdict"]]
    for row in fit.measurements.to_dict("records"):
        value = f"{row['value']:g} ± {row['error']:.3g} {KINDS[row['kind']].unit}".strip()
        day = f"{row['day']:g}{', before the fill' * row['before_fill']}"
        title = _title(fit, row)
        rows.append(
            [title[0].upper() + title[1:], day, value, _expected(row), _VERDICTS[row["verdict"]]]
        )
    return rows


def unknown_table(fit: VisitFit) -> Table:
    rows = [["Unknown", "Assumed", "With the visits: median (95% range)", "Informed"]]
    for row in fit.unknowns.to_dict("records"):
        unit = PARAMETER_NAMES[row["parameter"]][1]
        rows.append(
            [
                _name(fit, row) + (f", {unit}" if unit else ""),
                f"{row['prior_low']:g} to {row['prior_high']:g}",
                f"{row['median']:#.3g} ({row['low']:#.3g} to {row['high']:#.3g})",
                "Yes" if row["informed"] else "No",
            ]
        )
    return rows


def _title(fit: VisitFit, row: Any) -> str:
    title = KINDS[row["kind"]].title
    if row["kind"] == "tape_mm":
        title += f" {row['direction']}, marks {row['marks_mm']:g} mm apart"
    return title + (f" ({row['expander']})" if _several(fit) else "")


def _expected(row: Any) -> str:
    """The model's values: over the whole prior where those already rule the measurement out."""
    ends = ("prior_low", "prior_high") if row["verdict"] == "impossible" else ("low", "high")
    digits = 1 if KINDS[row["kind"]].unit in ("mm", "cm²") else 2
    return " to ".join(f"{row[end]:.{digits}f}" for end in ends)


def _doubt(fit: VisitFit, row: Any) -> str:
    kind, where = KINDS[row["kind"]], f" over {row['expander']}" if _several(fit) else ""
    value = f"{row['value']:g} {kind.unit}".strip()
    return f"{kind.title} of {value} on day {row['day']:g}{where} (expected {_expected(row)})"


def _several(fit: VisitFit) -> bool:
    return len({*fit.unknowns["expander"].dropna(), *fit.measurements["expander"]}) > 1


def _name(fit: VisitFit, row: Any) -> str:
    own = isinstance(row["expander"], str) and _several(fit)
    return PARAMETER_NAMES[row["parameter"]][0] + (f" ({row['expander']})" if own else "")


def _names(fit: VisitFit, chosen: Any) -> list[str]:
    names = [_name(fit, row) for row in fit.unknowns[chosen].to_dict("records")]
    return [name[0].lower() + name[1:] for name in names]
