"""`tissuecast skin simulate` and `tissuecast skin forecast`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter, validators

from tissuecast import skin
from tissuecast.cli.destination import Destination
from tissuecast.cli.options import Json, Out, Seed, Workers
from tissuecast.cli.printing import note, print_json, print_table, print_text
from tissuecast.cli.progress import announce_compiling, show_progress
from tissuecast.cli.skin_options import (
    ExpanderOptions,
    KnownOptions,
    PatientOptions,
    given,
    is_case_file,
    make_case,
)
from tissuecast.core.errors import InputError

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
    prior: Literal["wide", "published"] = "wide",
    runs: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
    sizes: ExpanderOptions | None = None,
    patient: PatientOptions | None = None,
    known: KnownOptions | None = None,
) -> None:
    """Forecast the new skin, its range, and the chance that it covers the defect.

    With neither --out nor --json, the report goes in a folder named after FILE. The expander,
    patient and known values are options for a fills file; a case file holds its own.

    Parameters
    ----------
    file
        A case file (.toml), or one expander's fills file.
    prior
        What is assumed where nothing is known. The published prior varies only the skin's
        stiffness and rate of growth, so its ranges are too narrow to plan by.
    runs
        Finite-element runs for each expander. More make the surrogate more accurate.
    """
    case = make_case(file, sizes, known, patient)

    from tissuecast.cli import skin_files
    from tissuecast.core.documents import located

    study, names = ("forecast", case, prior, runs, seed), skin_files.OF_FORECAST
    destination = Destination.claim(out, study=study, names=names) if out else None
    if not (out or json):
        destination = Destination.first_free(
            Path(f"{file.stem}-forecast"), study=study, names=names
        )
    with located(str(file)), show_progress() as progress, announce_compiling():
        result = skin.forecast(
            case, prior=prior, runs=runs, seed=seed, workers=workers, progress=progress
        )
    if destination:
        with destination.writing() as folder:
            skin_files.write_forecast(folder, result)
    _print_forecast(result, json)
    _point_to_report(destination)


def _print_forecast(result: "skin.Forecast", json: bool) -> None:
    from tissuecast.report import skin_words as words

    summary = result.to_dict()
    warnings = [words.failures(result), *words.warnings(result)]
    if json:
        print_json(summary)
        for warning in filter(None, warnings):
            note(f"Warning: {warning}")
        return
    print_text(words.headline(result) + "\n")
    for warning in filter(None, warnings):
        print_text(f"Warning: {warning}\n")
    outputs = ("new_skin_cm2", "footprint_gain_cm2", "advancement_mm")
    together = [summary | {"name": "Together"}] if len(result.expanders) > 1 else []
    print_table(
        ["Mean (95% range)", *(words.OUTPUT_NAMES[output] for output in outputs)],
        (
            [
                row["name"],
                *(words.ranged(each, row[each]) if each in row else "" for each in outputs),
            ]
            for row in summary["expanders"] + together
        ),
    )
    print_text("\n" + words.cover_basis(result))
    print_text(f"The rule of thumb gives {words.amount(result.rule_of_thumb_cm2)} cm².")


def _point_to_report(destination: Destination | None) -> None:
    if destination:
        note(f"Report: {destination.folder / 'report.html'}")
