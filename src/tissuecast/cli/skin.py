"""`tissuecast skin`: simulate, forecast, calibrate and plan."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from cyclopts import App, Group, Parameter

from tissuecast import skin
from tissuecast.cli.destination import Destination
from tissuecast.cli.options import Json, Out
from tissuecast.cli.printing import note, print_json, print_table
from tissuecast.cli.progress import announce_compiling, show_progress
from tissuecast.cli.skin_options import (
    ExpanderOptions,
    KnownOptions,
    PatientOptions,
    RunOptions,
    SafetyOptions,
    given,
    is_case_file,
    make_candidate,
    make_case,
    naming_plan_options,
    read_days,
    require_with_fills,
)
from tissuecast.core.errors import InputError

Result = TypeVar("Result")

app = App(
    name="skin",
    help="Skin growing over a tissue expander.",
    group_parameters=Group("Options", sort_key=0),
    group_arguments=Group("Arguments", sort_key=-1),
)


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
    study = ("simulate", case, model)
    destination = (
        Destination.claim(out, study=study, names=skin_files.OF_SIMULATION) if out else None
    )
    with show_progress() as progress, announce_compiling():
        result = skin.simulate(
            expander, placement.protocol, tissue, model=model, fields=bool(out), progress=progress
        )
    last = {name: float(result[name][-1]) for name in ("day", "volume_ml", *skin.OUTPUTS)}
    summary = {"model": model, **last}
    if destination:
        with destination.writing() as folder:
            skin_files.write_simulation(folder, case.name, expander, tissue, result, summary)
    if json:
        print_json(summary)
    else:
        print_table(
            [f"Day {last['day']:g}, {last['volume_ml']:g} ml", model],
            ([name, words.figure(each, last[each])] for each, name in words.OUTPUT_NAMES.items()),
        )
    _point_to_report(destination)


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

    from tissuecast.cli.skin_files import OF_FORECAST, write_forecast
    from tissuecast.cli.skin_printing import print_forecast

    _answer(file, work, running, out, json, OF_FORECAST, write_forecast, print_forecast)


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

    from tissuecast.cli.skin_files import OF_CALIBRATION, write_calibration
    from tissuecast.cli.skin_printing import print_calibration

    _answer(file, work, running, out, json, OF_CALIBRATION, write_calibration, print_calibration)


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

    from tissuecast.cli.skin_files import OF_PLAN, write_plan
    from tissuecast.cli.skin_printing import print_plan

    with naming_plan_options():
        _answer(file, work, running, out, json, OF_PLAN, write_plan, print_plan)


def _answer(
    file: Path,
    work: partial[Result],
    running: RunOptions | None,
    out: Path | None,
    json: bool,
    names: Sequence[str],
    write: Callable[[Path, Result], None],
    show: Callable[[Result, bool], None],
) -> None:
    """Claim a folder for the files `names`, do the work, write them, and print the result."""
    from tissuecast.core.documents import located

    command, settings = work.func.__name__, vars(running or RunOptions())
    study = command, work.args, work.keywords, settings | {"workers": None}
    destination = Destination.claim(out, study=study, names=names) if out else None
    if not (out or json):
        folder = Path(f"{file.stem}-{command}")
        destination = Destination.first_free(folder, study=study, names=names)
    with located(str(file)), show_progress() as progress, announce_compiling():
        result = work(**settings, progress=progress)
    if destination:
        with destination.writing() as folder:
            write(folder, result)
    show(result, json)
    _point_to_report(destination)


def _point_to_report(destination: Destination | None) -> None:
    if destination:
        note(f"Report: {destination.folder / 'report.html'}")
