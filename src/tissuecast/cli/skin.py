"""`tissuecast skin`: simulate, forecast, calibrate and plan."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from cyclopts import Parameter

from tissuecast import skin
from tissuecast.cli.options import Json, Out, commands, given
from tissuecast.cli.output import Output
from tissuecast.cli.printing import print_table
from tissuecast.cli.progress import announce_compiling, show_progress
from tissuecast.cli.skin_options import (
    ExpanderOptions,
    KnownOptions,
    PatientOptions,
    RunOptions,
    SafetyOptions,
    is_case_file,
    make_candidate,
    make_case,
    naming_plan_options,
    read_days,
    require_with_fills,
)
from tissuecast.core.errors import InputError

Result = TypeVar("Result")

app = commands("skin", "Skin growing over a tissue expander.")


@app.command
def simulate(
    fills: Path,
    /,
    *,
    model: Literal["finite-element", "plane-strain"] = "finite-element",
    out: Out = None,
    json: Json = False,
    sizes: ExpanderOptions | None = None,
    known: KnownOptions | None = None,
) -> None:
    """Follow one expander through its fills, for one kind of tissue.

    A value that is not given takes the model's default.

    Parameters
    ----------
    fills
        A table of visits, with the columns day or date, and volume_ml or added_ml.
    model
        The three-dimensional model, or the quick cross-section.
    """
    if is_case_file(fills):
        raise InputError(
            f"{fills}: simulate takes one expander's fills file and its sizes. "
            'For a case file use "tissuecast skin forecast".'
        )
    case = make_case(fills, sizes, known)

    from tissuecast.cli import skin_files
    from tissuecast.report import skin_words as words
    from tissuecast.skin.prior import realise

    (placement,) = case.placements
    expander, tissue = realise(placement.expander, given(known))
    files = skin_files.FILES["simulation"]
    output = Output.claim("simulation", files, (case, model), out, json, usual=None)
    with show_progress() as progress, announce_compiling():
        result = skin.simulate(
            expander, placement.protocol, tissue, model=model, fields=bool(out), progress=progress
        )
    last = {name: float(result[name][-1]) for name in ("day", "volume_ml", *skin.OUTPUTS)}
    summary = {"model": model, **last}
    skin_files.write_simulation(output, case.name, expander, tissue, result, summary)
    if not json:
        print_table(
            [f"Day {last['day']:g}, {last['volume_ml']:g} ml", model],
            ([name, words.figure(each, last[each])] for each, name in words.OUTPUT_NAMES.items()),
        )
    output.finish(summary)


@app.command
def forecast(
    file: Path,
    /,
    *,
    out: Out = None,
    json: Json = False,
    running: RunOptions | None = None,
    sizes: ExpanderOptions | None = None,
    patient: PatientOptions | None = None,
    known: KnownOptions | None = None,
) -> None:
    """Forecast the new skin, its range, and the chance that it covers the defect.

    If the case has visits, the forecast is fitted to them. With neither --out nor --json, the
    report goes in a folder named after FILE. The expander, patient and known values are options
    for a fills file; a case file holds its own.

    Parameters
    ----------
    file
        A case file (.toml), or one expander's fills file.
    """
    work = partial(skin.forecast, make_case(file, sizes, known, patient))

    from tissuecast.cli.skin_files import write_forecast
    from tissuecast.cli.skin_printing import print_forecast

    _answer(file, work, running, out, json, "forecast", write_forecast, print_forecast)


@app.command
def calibrate(
    file: Path,
    /,
    *,
    out: Out = None,
    json: Json = False,
    running: RunOptions | None = None,
    sizes: ExpanderOptions | None = None,
    patient: PatientOptions | None = None,
    known: KnownOptions | None = None,
) -> None:
    """Fit the unknowns to the patient's visits, and show how much that narrows the forecast.

    A measurement that the model cannot explain is flagged and left out. With neither --out nor
    --json, the report goes in a folder named after FILE.

    Parameters
    ----------
    file
        A case file (.toml) with visits, or one expander's fills file with --visits.
    """
    require_with_fills(file, ["visits"], patient)
    work = partial(skin.calibrate, make_case(file, sizes, known, patient))

    from tissuecast.cli.skin_files import write_calibration
    from tissuecast.cli.skin_printing import print_calibration

    _answer(file, work, running, out, json, "calibration", write_calibration, print_calibration)


@app.command
def plan(
    file: Path,
    /,
    *,
    chance: float = 0.9,
    days: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    today: float | None = None,
    candidate: list[str] | None = None,
    instead_of: str | None = None,
    out: Out = None,
    json: Json = False,
    running: RunOptions | None = None,
    safety: SafetyOptions | None = None,
    sizes: ExpanderOptions | None = None,
    patient: PatientOptions | None = None,
    known: KnownOptions | None = None,
) -> None:
    """Plan the remaining fills that cover the defect, within the safety limits.

    It needs a defect, and each expander's nominal volume. Blanching, pain or a thinning flap
    overrides any plan. With neither --out nor --json, the report goes in a folder named after FILE.

    Parameters
    ----------
    file
        A case file (.toml), or one expander's fills file, with the fills so far.
    chance
        Of cover, from 0.5 to 0.99.
    days
        On which a visit is possible, counted as the fills are, as in 38,45,59. By default, weekly.
    today
        Drop the fills and measurements after this day. By default all have been made.
    candidate
        Another expander to compare, as its sizes in mm and its nominal ml. 40x80:100 is a
        rectangle, 60:75 is round, and 50x130x49:150 is a crescent of 49 cm². Repeat it for more.
    instead_of
        The name of the expander that the candidates would replace, if there are several.
    """
    require_with_fills(file, ["defect_cm2", "nominal_ml"], sizes, patient)
    case = make_case(file, sizes, known, patient)
    with naming_plan_options():
        limits = skin.Safety(**given(safety))
    work = partial(
        skin.plan,
        case,
        chance=chance,
        days=read_days(days) if days else None,
        today=today,
        safety=limits,
        candidates=list(map(make_candidate, candidate or ())),
        instead_of=instead_of,
    )

    from tissuecast.cli.skin_files import write_plan
    from tissuecast.cli.skin_printing import print_plan

    with naming_plan_options():
        _answer(file, work, running, out, json, "plan", write_plan, print_plan)


def _answer(
    file: Path,
    work: partial[Result],
    running: RunOptions | None,
    out: Path | None,
    json: bool,
    kind: str,
    write: Callable[[Output, Result], None],
    show: Callable[[Output, Result], None],
) -> None:
    """Claim a folder for this `kind` of result, do the work, write its files, and print it."""
    from tissuecast.cli.skin_files import FILES
    from tissuecast.core.documents import located

    settings = vars(running or RunOptions())
    study = work.args, work.keywords, settings | {"workers": None}
    output = Output.claim(kind, FILES[kind], study, out, json, f"{file.stem}-{work.func.__name__}")
    with located(str(file)), show_progress() as progress, announce_compiling():
        result = work(**settings, progress=progress)
    write(output, result)
    show(output, result)
