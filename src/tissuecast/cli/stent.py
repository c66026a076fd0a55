"""`tissuecast stent simulate`, `tissuecast stent forecast` and `tissuecast stent compare`."""

from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from tissuecast import stent
from tissuecast.cli.options import Json, Out, Seed, commands
from tissuecast.cli.printing import note, print_table, print_text
from tissuecast.cli.stent_options import FlowName, Where, read, seconds
from tissuecast.core.errors import InputError

app = commands("stent", "An artery narrowing after a stent.")


@app.command
def simulate(
    case: Path | None = None,
    /,
    *,
    velocity_m_s: float | None = None,
    depth_mm: float | None = None,
    regeneration_days: float | None = None,
    flow: FlowName = "navier-stokes",
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    where: Where = Where(),  # noqa: B008
) -> None:
    """Run the model once, and animate its cells and its flow.

    An input that is not given takes the middle of the case's range. With neither --out nor --json,
    the report goes in the folder stent-simulation. Only a flow model that needs training uses the
    store and the workers.

    Parameters
    ----------
    case
        A case file (.toml). By default, one 90 µm strut in each wall.
    velocity_m_s
        The blood's peak speed at the inlet.
    depth_mm
        How far the struts are pressed into the wall.
    regeneration_days
        The time until endothelium covers the injury.
    flow
        The model that gives the wall shear.
    """
    from tissuecast.cli import stent_files
    from tissuecast.report import stent_words as words

    given = {
        "velocity_m_s": velocity_m_s,
        "depth_mm": depth_mm,
        "regeneration_days": regeneration_days,
    }
    inputs: dict[str, Any] = {name: v for name, v in given.items() if v is not None}
    chosen = read(case)
    study = (chosen, chosen.middle | inputs, flow, seed)
    output = stent_files.claim("simulation", study, out, json)
    with where.running() as options:
        result = stent.simulate(chosen, flow=flow, seed=seed, **options, **inputs)
    summary = result.to_dict()
    stent_files.write_simulation(output, result, summary)
    if not json:
        print_text(words.simulation_headline(summary) + "\n")
        last = [[name, words.figure(k, summary[k][-1])] for k, name in words.OUTPUT_NAMES.items()]
        print_table([f"Day {summary['day'][-1]}", words.flow_name(flow)], last)
    output.finish(summary, summary["cautions"])


@app.command
def forecast(
    case: Path | None = None,
    other: Path | None = None,
    /,
    *,
    budget: str | None = None,
    runs: int | None = None,
    cheap_runs: int = 0,
    estimator: Literal["auto", "quasi-monte-carlo", "multi-fidelity"] = "auto",
    cheap: FlowName | None = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    where: Where = Where(),  # noqa: B008
) -> None:
    """Forecast the narrowing and the chance of restenosis, with no metamodel's bias.

    The chance is a two-dimensional model's, and not a patient's risk. With neither --out nor
    --json, the report goes in the folder stent-forecast.

    Parameters
    ----------
    case
        A case file (.toml). By default, one 90 µm strut in each wall.
    other
        A second case file, to give its difference from the first.
    budget
        In place of --runs: the time that it may take, such as "90 s", "5 min" or "1 h". A pilot
        turns it into numbers of runs, which the store keeps.
    runs
        The true runs of each case; by default 96, about two minutes' work for two cores.
    cheap_runs
        With --runs: the cheap runs of each case, for multi-fidelity Monte Carlo.
    estimator
        By default a budget's pilot picks the one that promises the smaller error.
    cheap
        The flow model of the cheap runs; by default poiseuille.
    """
    from tissuecast.analysis.models import Running
    from tissuecast.cli import stent_files
    from tissuecast.report import stent_words as words
    from tissuecast.stent.forecasting import USUAL_CHEAP, Forecaster

    if cheap_runs and runs is None:
        raise InputError("--cheap-runs needs --runs, the number of true runs that correct them.")
    cases = read(case), read(other) if other else None
    asked = (
        None if budget is None else seconds(budget),
        None if runs is None else (cheap_runs, runs),
    )
    with where.running() as options:
        version = options.pop("version")
        forecaster = Forecaster(*cases, cheap, seed, Running(**options), version)
        many, few = forecaster.counts(*asked, estimator)
        study = (cases, seed, many, few, many and (cheap or USUAL_CHEAP))
        output = stent_files.claim("forecast", study, out, json)
        result = forecaster.forecast(many, few)
    summary = result.to_dict()
    stent_files.write_forecast(output, result, summary)
    if not json:
        _print_forecast(summary)
    if budget or (runs is None and many):
        counts = f"--runs {few}" + f" --cheap-runs {many}" * bool(many)
        note(f"The budget became {counts}.")
    output.finish(summary, words.cautions(summary))


@app.command
def compare(
    case: Path | None = None,
    /,
    *,
    samples: int = 960,
    flows: Annotated[list[FlowName] | None, Parameter(consume_multiple=True)] = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    where: Where = Where(),  # noqa: B008
) -> None:
    """Compare the flow models' cost and bias, on the same Sobol points and seeds.

    With neither --out nor --json, the report goes in the folder stent-comparison.

    Parameters
    ----------
    case
        A case file (.toml). By default, one 90 µm strut in each wall.
    samples
        The runs of each flow model.
    flows
        The flow models to set beside the true one; by default all.
    """
    from tissuecast.cli import stent_files
    from tissuecast.report import stent_words as words

    chosen = read(case)
    output = stent_files.claim("comparison", (chosen, seed, samples, flows), out, json)
    with where.running() as options:
        result = stent.compare(chosen, flows=flows, samples=samples, seed=seed, **options)
    summary = result.to_dict()
    stent_files.write_comparison(output, result, summary)
    if not json:
        print_text(words.comparison_headline(summary) + "\n")
        # As one table, it would be too wide for a terminal.
        for columns in (itemgetter(0, 1, 2), itemgetter(0, 3, 4, 5), itemgetter(0, 6, 7)):
            rows = map(columns, words.comparison_rows(summary))
            print_table(columns(words.COMPARISON_TITLES), rows)
            print_text()
        print_text(summary["scope"])
    output.finish(summary, summary["cautions"])


def _print_forecast(summary: dict) -> None:
    from tissuecast.report import stent_words as words

    for name, case in zip(words.names(summary), words.cases(summary), strict=True):
        print_text(f"{name}. {words.forecast_headline(case)}\n")
        print_table([f"Day {case['day']}", *words.FORECAST_TITLES], words.forecast_rows(case))
        print_text(f"\n{words.drivers(case)}\n")
    if "other" in summary:
        print_text(words.difference(summary) + "\n")
        titles = ["Second less first", "Difference", "Its 95% confidence interval"]
        print_table(titles, words.difference_rows(summary))
        print_text()
    print_text(summary["chance_of_restenosis"]["scope"])
    print_text(words.basis(summary))
