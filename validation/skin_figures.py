"""Draws what Figures 2, 3 and 5 to 9 of the tissue-expansion paper show, from our own models.

    python -m validation.skin_figures              # the paper's size: 900 finite-element runs
    python -m validation.skin_figures --runs 10    # a quick look: 90

The paper is "Multi-Fidelity Gaussian Process Surrogate Modeling of Pediatric Tissue Expansion".
Each of its six protocols is run over the published prior: `--runs` finite-element runs to fit to,
half as many to test on, and one and a half times as many plane-strain runs.
The page is build/validation/skin-figures/figures.html. Runs are stored beside it as they finish,
so the script resumes. Once a model has changed it refuses to, until that folder is deleted.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import tissuecast as tc
from tissuecast.cli.progress import show_progress
from tissuecast.report import skin_charts as charts
from tissuecast.report.page import COLOURS, INK, new_figure, render
from tissuecast.report.skin_domes import domes
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.prior import assumptions
from validation.skin_cases import patient, relative_l2

OUTPUTS = list(charts.RATIOS)
GROWTH = ["growth_max", "growth_avg"]
SURROGATES = ("plane strain alone", "finite elements alone", "both, by NARGP")


@dataclass(frozen=True)
class Study:
    """All that the figures need of one expander."""

    name: str
    section: xr.Dataset  # The plane-strain run at the middle of the prior.
    solid: xr.Dataset  # The finite-element run there.
    errors: pd.DataFrame  # On the test runs, by surrogate, output, days and runs fitted to.
    at_middle: dict  # Each surrogate's prediction at the middle of the prior.
    outcomes: tc.Outcomes

    @property
    def last_day(self):
        return float(self.solid["day"][-1])


def study(case, placement, runs, folder, workers, progress):
    costly = Expansion(
        placement.expander, placement.protocol, assumptions(case, placement, "published")
    )
    cheap, space = replace(costly, model="plane-strain"), tc.Space(costly.ranges)
    section, solid = (model.simulate({}, fields=True) for model in (cheap, costly))

    def run(model, design, stage):
        ensemble = tc.run(
            model,
            design,
            store=folder / f"{runs}-runs" / placement.name / stage,
            workers=workers,
            progress=lambda _, done, total: progress(f"{placement.name}, {stage}", done, total),
        )
        if len(ensemble.failures):
            raise SystemExit(f"{placement.name}: runs failed.\n{ensemble.failures}")
        return design, ensemble.outputs[OUTPUTS].sel(run=design.index.values)

    design = space.latin_hypercube(runs + runs // 2, seed=0)
    low = run(cheap, design, "plane strain")
    x, y = run(costly, space.subset(design, runs), "finite elements")
    x_test, y_test = run(costly, space.latin_hypercube(runs // 2, seed=1), "test")

    errors, fitted = [], {SURROGATES[0]: tc.fit_gp(*low)}
    for count in sorted({max(5, runs * fifths // 5) for fifths in range(1, 6)}):
        high = x[:count], y.isel(run=slice(count))
        fitted[SURROGATES[1]] = tc.fit_gp(*high)
        fitted[SURROGATES[2]] = tc.fit_multifidelity([low, high], "nargp")
        for name in SURROGATES[1:]:
            predicted = fitted[name].predict(x_test).mean
            for output in GROWTH:
                truth, guess = y_test[output].values, predicted[output].values
                for days, part in (("the last day", np.s_[:, -1]), ("all days", np.s_[:])):
                    error = relative_l2(guess[part], truth[part])
                    errors.append((name, output, days, count, error))
    middle = space.from_unit([[0.5] * len(space)])
    return Study(
        placement.name,
        section,
        solid,
        pd.DataFrame(errors, columns=["surrogate", "output", "days", "runs", "error"]),
        {name: surrogate.predict(middle) for name, surrogate in fitted.items()},
        tc.propagate(fitted[SURROGATES[2]], space, 2048),
    )


def figure_2(each):
    series = {"stretch_max": ("Stretch λs", COLOURS[0]), "growth_max": ("Growth λg", COLOURS[1])}
    return {
        "The cross-section": charts.cross_section(each.section),
        "Stretch and growth": charts.run_curves(each.section, series, "Length over original"),
    }


def figure_3(studies):
    def at_rest(solid):
        first = solid.isel(day=0)
        return first.assign(position_mm=first["rest_mm"])

    return {
        "At rest": domes({each.name: at_rest(each.solid) for each in studies}),
        "On the last day": domes({each.name: each.solid.isel(day=-1) for each in studies}),
    }


def errors_by_runs(studies, output, days, surrogates):
    """A line for each expander. With two surrogates, the first is dotted."""
    figure = new_figure(380, xaxis_title="Finite-element runs fitted to")
    for each, colour in zip(studies, COLOURS, strict=False):
        rows = each.errors[(each.errors["output"] == output) & (each.errors["days"] == days)]
        for name in surrogates:
            line, main = rows[rows["surrogate"] == name], name == surrogates[-1]
            figure.add_scatter(
                x=line["runs"],
                y=100 * line["error"],
                name=each.name,
                legendgroup=each.name,
                showlegend=main,
                line={"color": colour, "dash": "solid" if main else "dot"},
            )
    return figure.update_yaxes(
        title="Relative L2 error, %", type="log", dtick="D2", tickformat=".3~r"
    )


def figure_5(studies):
    return {
        f"{charts.RATIOS[output][0]}, {days}": errors_by_runs(
            studies, output, days, SURROGATES[1:2]
        )
        for days in ("the last day", "all days")
        for output in GROWTH
    }


def figure_6a(studies):
    return {
        charts.RATIOS[output][0]: errors_by_runs(studies, output, "all days", SURROGATES[1:])
        for output in GROWTH
    }


def figure_6b(each):
    figure, days = charts.over_time("Growth, largest", 360), each.solid["day"].values
    for (name, prediction), colour in zip(each.at_middle.items(), COLOURS, strict=False):
        mean, low, high = (y["growth_max"][0] for y in (prediction.mean, *prediction.interval()))
        charts.add_curve(figure, days, mean, name, colour, (low, high))
    truth = each.solid["growth_max"].values
    return figure.add_scatter(x=days, y=truth, name="a fresh run", mode="markers", marker_color=INK)


def figure_7(each):
    figure = new_figure(320, xaxis_title="Area over original area", yaxis_title="Density")
    for output, (name, colour) in charts.RATIOS.items():
        density = each.outcomes.density(output, at={"day": each.last_day})
        band = density.confidence_interval()
        charts.add_curve(figure, density.value["value"], density.value, name, colour, band)
    return figure


def figure_8(studies, kind):
    figure = new_figure(360, xaxis_title="Last volume, ml", yaxis_title="Area over original area")
    for output in (f"{kind}_max", f"{kind}_avg"):
        figure.add_scatter(
            x=[float(each.solid["volume_ml"][-1]) for each in studies],
            y=[float(each.outcomes.mean[output][-1]) for each in studies],
            error_y={"array": [2 * float(each.outcomes.sd[output][-1]) for each in studies]},
            text=[each.name for each in studies],
            name=charts.RATIOS[output][0],
            marker={"color": charts.RATIOS[output][1], "size": 8},
            mode="markers",
        )
    return figure


def figure_9(studies, kind):
    figure = new_figure(
        500,
        xaxis={"title": "Area stretch", "domain": [0, 0.82]},
        yaxis={"title": "Area growth", "domain": [0, 0.82]},
        xaxis2={"domain": [0.84, 1], "visible": False},
        yaxis2={"domain": [0.84, 1], "visible": False},
    )
    names = f"stretch_{kind}", f"growth_{kind}"
    for each, colour in zip(studies, COLOURS, strict=False):
        x, y = (each.outcomes.draws[name].values[:400, -1] for name in names)
        dots = {"color": colour, "size": 4, "opacity": 0.6}
        figure.add_scatter(x=x, y=y, name=each.name, mode="markers", marker=dots)
        top, side = (each.outcomes.density(name, at={"day": each.last_day}).value for name in names)
        style = {"line": {"color": colour, "width": 1}, "showlegend": False, "hoverinfo": "skip"}
        figure.add_scatter(x=top["value"].values, y=top.values, yaxis="y2", **style)
        figure.add_scatter(x=side.values, y=side["value"].values, xaxis="x2", **style)
    return figure


def sections(studies):
    """Each figure's title, caption and named panels."""
    return [
        (
            "Figure 2: the plane-strain model",
            f"The {studies[0].name}, at the middle of the prior.",
            figure_2(studies[0]),
        ),
        (
            "Figure 3: the finite-element model",
            "All six expanders at one scale, at the middle of the prior.",
            figure_3(studies),
        ),
        (
            "Figure 5: the error of a surrogate of the finite elements alone",
            "Against test runs that no surrogate was fitted to.",
            figure_5(studies),
        ),
        (
            "Figure 6a: with and without the plane-strain runs",
            "Over all days. Solid: both models, by NARGP. Dotted: the finite elements alone.",
            figure_6a(studies),
        ),
        (
            "Figure 6b: three surrogates over time",
            "At the middle of the prior, each with its own 95% band, which may be too thin to see.",
            {each.name: figure_6b(each) for each in studies},
        ),
        (
            "Figure 7: stretch and growth on the last day",
            "Over the prior, by NARGP. The bands are 95% confidence intervals of the densities.",
            {each.name: figure_7(each) for each in studies},
        ),
        (
            "Figure 8: stretch and growth against volume",
            "The mean on the last day, and two standard deviations either side.",
            {kind.title(): figure_8(studies, kind) for kind in ("stretch", "growth")},
        ),
        (
            "Figure 9: growth against stretch",
            "Draws from the prior on the last day, with their densities above and to the right.",
            {"Largest": figure_9(studies, "max"), "Average": figure_9(studies, "avg")},
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100, help="runs to fit to, for each expander")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("build/validation/skin-figures"))
    options = parser.parse_args()
    if options.runs < 5:
        parser.error("--runs must be at least 5")
    cases = [patient(n) for n in (1, 2)]
    with show_progress() as progress:
        studies = [
            study(case, placement, options.runs, options.out, options.workers, progress)
            for case in cases
            for placement in case.placements
        ]
    page = render(
        Path(__file__).with_suffix(".html"),
        title="The paper's figures, from our models",
        runs=options.runs,
        sections=sections(studies),
    )
    (options.out / "figures.html").write_text(page, encoding="utf-8")
    print(options.out / "figures.html")


if __name__ == "__main__":
    try:
        main()
    except tc.InputError as error:
        raise SystemExit(str(error)) from None
