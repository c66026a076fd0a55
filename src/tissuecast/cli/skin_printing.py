"""The skin's results in a terminal. Beside JSON, their warnings go to standard error."""

from collections.abc import Sequence

from tissuecast.cli.output import Output
from tissuecast.cli.printing import print_table, print_text
from tissuecast.report import skin_plan_words, skin_visit_words
from tissuecast.report import skin_words as words
from tissuecast.report.skin_names import Table
from tissuecast.skin.plans import Plan
from tissuecast.skin.results import Calibration, Forecast

_OUTPUTS = ("new_skin_cm2", "footprint_gain_cm2", "advancement_mm")


def print_forecast(output: Output, forecast: Forecast) -> None:
    summary = forecast.to_dict()
    together = [summary | {"name": "Together"}] if len(forecast.expanders) > 1 else []
    table = [["Mean (95% range)", *(words.OUTPUT_NAMES[each] for each in _OUTPUTS)]] + [
        [row["name"], *(words.ranged(each, row[each]) if each in row else "" for each in _OUTPUTS)]
        for row in summary["expanders"] + together
    ]
    rule = f"The rule of thumb gives {words.amount(forecast.rule_of_thumb_cm2)} cm²."
    informed = skin_visit_words.informed(forecast.fit) if forecast.fit else ""
    parts: list[str | Table] = [table, f"{words.cover_basis(forecast)} {rule}", informed]
    _print(output, summary, words.headline(forecast), _warnings(forecast), parts)


def print_calibration(output: Output, calibration: Calibration) -> None:
    forecast, fit = calibration.forecast, calibration.fit
    parts: list[str | Table] = [
        words.narrowing_table(calibration),
        f"{words.narrowing(calibration)} {skin_visit_words.informed(fit)}",
        skin_visit_words.unknown_table(fit),
        skin_visit_words.measurement_table(fit),
    ]
    summary = calibration.to_dict()
    _print(output, summary, words.headline(forecast), _warnings(forecast), parts)


def print_plan(output: Output, plan: Plan) -> None:
    parts: list[str | Table] = [
        skin_plan_words.visit_table(plan),
        *skin_plan_words.details(plan),
        skin_visit_words.informed(plan.fit) if plan.fit else "",
        skin_plan_words.candidate_table(plan),
        skin_plan_words.CANDIDATES if plan.candidates else "",
    ]
    summary = plan.to_dict()
    _print(output, summary, skin_plan_words.headline(plan), skin_plan_words.warnings(plan), parts)


def _warnings(forecast: Forecast) -> list[str]:
    return list(filter(None, [words.failures(forecast), *words.warnings(forecast)]))


def _print(
    output: Output,
    summary: object,
    headline: str,
    warnings: Sequence[str],
    parts: Sequence[str | Table],
) -> None:
    """The JSON, or else the paragraphs and tables that are not empty. The warnings come first."""
    if output.json:
        output.finish(summary, warnings)
        return
    print_text(headline)
    for part in (*(f"Warning: {each}" for each in warnings), *parts):
        if part and isinstance(part, str):
            print_text(f"\n{part}")
        elif len(part) > 1:
            print_text()
            print_table(part[0], part[1:])
    output.finish(summary)
