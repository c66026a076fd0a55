"""`tissuecast fit` and `tissuecast predict`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tissuecast as tc
from tissuecast.cli.destination import Destination
from tissuecast.cli.options import Json
from tissuecast.cli.printing import note, print_json, print_table, print_text
from tissuecast.cli.progress import show_progress
from tissuecast.core.errors import InputError

_MOST_PRINTED = 20


def fit(
    costly: Path,
    /,
    *,
    inputs: str,
    cheap: list[Path] | None = None,
    outputs: str | None = None,
    method: Literal["auto", "ar1", "nargp"] = "auto",
    noisy: Annotated[bool, Parameter(show_default=False)] = False,
    out: Path | None = None,
    json: Json = False,
) -> None:
    """Fit a surrogate to a table of runs, and check its error.

    Parameters
    ----------
    costly
        The simulator's runs, one in each row.
    inputs
        The columns that are inputs, with commas between them.
    cheap
        The runs of a cheaper version. For more levels repeat it, cheapest first.
    outputs
        The columns to predict; by default all other columns of numbers.
    method
        How the levels are joined. "auto" chooses by cross-validation.
    noisy
        Learn the runs' noise. Without this, they are exact unless repeated runs differ.
    out
        A file for the surrogate, such as model.nc. A report of its check goes beside it.
    """
    from tissuecast.core.documents import located
    from tissuecast.report import study_words as words
    from tissuecast.study.run_tables import read_runs
    from tissuecast.study.summaries import of_surrogate

    paths = [*(cheap or ()), costly]
    levels = read_runs(paths, _names("--inputs", inputs), _names("--outputs", outputs))
    data = [table.to_csv(index=False) for level in levels for table in level]
    destination = out and _claim(out, ".nc", (data, method, noisy), out.stem + ".html")
    with show_progress() as progress, located(" and ".join(map(str, paths))):
        progress("Fitting the surrogate", 0, 1)
        surrogate = tc.fit_multifidelity(levels, method, noise="learn" if noisy else None)
        progress("Fitting the surrogate", 1, 1)
    summary = of_surrogate(surrogate)
    summary["notes"] = list(surrogate.notes)
    if destination:
        from tissuecast.report.study import fit_page

        model, page = destination.names
        with destination.writing() as folder:
            surrogate.save(folder / model)
            (folder / page).write_text(fit_page(costly.name, surrogate, summary), encoding="utf-8")
    if json:
        print_json(summary)
    else:
        rows = [
            [name, row["method"], f"{row['rmse']:.3g}"]
            + [words.percent(row[key]) for key in ("rmse_over_sd", "coverage")]
            for name, row in summary["check"].items()
        ]
        print_table(["Output", "Method", "Checked error", "Error / SD", "Inside 95%"], rows)
        print_text("\n" + " ".join([words.basis(summary), *surrogate.notes]))
    if destination:
        note(f"Surrogate: {out}\nReport: {destination.folder / page}")
    else:
        note("To keep the surrogate, add --out model.nc.")


def predict(model: Path, points: Path, /, *, out: Path | None = None, json: Json = False) -> None:
    """Predict a saved surrogate's outputs, with 95% intervals, at the points in a table.

    Parameters
    ----------
    model
        A surrogate saved by "tissuecast fit" or "tissuecast study".
    points
        A table with a column for each input.
    out
        A .csv file for the predictions.
    """
    from tissuecast.cli.spreadsheets import write_csv
    from tissuecast.report.study_words import rounded
    from tissuecast.study import predictions
    from tissuecast.study.run_tables import read_points

    surrogate = predictions.load_surrogate(model)
    table = read_points(points, surrogate.input_names)
    study = (model.read_bytes(), table.to_csv())
    destination = out and _claim(out, ".csv", study)
    with show_progress() as progress:
        found = predictions.predict_points(surrogate, table, progress)
    if destination:
        with destination.writing() as folder:
            write_csv(found.table(), folder / destination.names[0])
    if json:
        print_json(found.summary())
    else:
        ends = found.ends()
        rows = [
            [str(row), *(f"{value:.6g}" for value in table.loc[row])]
            + [f"{rounded(mean[i], half[i])} ± {half[i]:.2g}" for mean, half in ends.values()]
            + ["extrapolated" if found.extrapolated[i] else ""]
            for i, row in enumerate(table.index[:_MOST_PRINTED])
        ]
        print_table(["Row", *table.columns, *(f"{name} (95%)" for name in ends), ""], rows)
        if len(table) > _MOST_PRINTED:
            rest = f"{out} holds" if out else "--out FILE.csv or --json gives"
            print_text(f"\nThese are the first {_MOST_PRINTED}. {rest} all {len(table):,}.")
    if count := int(found.extrapolated.sum()):
        note(
            f"Warning: {count:,} of {len(table):,} points lie outside the range of the costly "
            "runs, where the error may be larger than the interval says."
        )


def _names(option: str, text: str | None) -> list[str]:
    names = [] if text is None else [name.strip() for name in text.split(",")]
    if "" in names:
        raise InputError(f'{option} is "{text}"; expected names with commas between, such as a,b.')
    return names


def _claim(out: Path, suffix: str, study: object, *beside: str) -> Destination:
    if out.suffix.lower() != suffix or out.is_dir():
        raise InputError(f"--out is {out}; expected the name of a file that ends in {suffix}.")
    return Destination.claim(out.parent, study=study, names=[out.name, *beside])
