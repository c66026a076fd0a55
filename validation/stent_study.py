"""The calibrated model on 960 Sobol points, each flow model beside it, and thinner struts.

    python -m validation.stent_study [reference] [flows] [struts]

Runs are stored, so the script resumes.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from tissuecast import stent
from tissuecast.cli.progress import show_progress
from tissuecast.stent.model.limits import RESTENOSIS_MM2
from validation.stent_runs import SAMPLES, STORE, final_areas, shown

STRUT_PAIRS = 96
COMPARED = {SAMPLES: ["scheduled", "poiseuille", "nearest-1", "nearest-2"], 96: ["on-demand"]}


def reference(**options):
    runs = stent.sample(None, SAMPLES, **options)
    found = stent.Forecast(stent.Case(), runs).to_dict()
    areas, closed = final_areas(runs), runs.outputs["occluded"].values > 0
    print(f"{len(runs)} runs finished and {len(runs.failures)} failed.")
    print(
        f"{closed.sum()} closed, {(areas[closed] <= RESTENOSIS_MM2).sum()} of them below 0.75 mm²."
    )
    print(f"Mean {areas.mean():.4f} mm², SD {areas.std():.4f}, CV {areas.std() / areas.mean():.1%}")
    print(f"Chance of restenosis {shown(found['chance_of_restenosis'], 100)}%")
    for name, index in found["sobol"]["total"].items():
        print(f"Total Sobol index of {name}: {shown(index)}")
    print(f"The cells' own share of the variance: {shown(found['sobol']['randomness'])}")

    # Least squares on all three inputs, so that regeneration time does not hide the others.
    x = np.column_stack([np.ones(len(runs)), runs.inputs])
    slopes, residual, rank, _ = np.linalg.lstsq(x, areas)
    errors = np.sqrt(residual / (len(x) - rank) * np.diag(np.linalg.inv(x.T @ x)))
    for name, slope, error in zip(runs.inputs, slopes[1:], errors[1:], strict=True):
        span, p = np.ptp(runs.inputs[name]), 2 * stats.t.sf(abs(slope / error), len(x) - rank)
        print(
            f"Over its range, {name} adds {slope * span:.3f} ± {error * span:.3f} mm², p = {p:.1g}"
        )
    curve = runs.outputs["neointima_mm2"].mean("run").sel(day=[3, 7, 14, 21, 28, 60])
    print("Mean by day:", curve.to_series().round(3).to_dict())


def flows(**options):
    for samples, names in COMPARED.items():
        print(f"On {samples} points")
        _print_flows(stent.compare(flows=names, samples=samples, **options))


def _print_flows(comparison):
    rows = {}
    for name, own in comparison.to_dict()["flows"].items():
        against = own["against_true_flow"]
        rows[name] = {
            "failed": own["failed"],
            "CPU s": f"{own['seconds_per_run']['total']:.2f}",
            "mean": f"{own['mean_mm2']['estimate']:.3f}",
            "SD": f"{own['sd_mm2']['estimate']:.3f}",
            "aleatoric SD": f"{own['aleatoric_sd_mm2']:.3f}",
            "chance %": shown(own["chance_of_restenosis"], 100),
            "bias %": against and shown(against["bias"], 100),
            "correlation": against and f"{against['correlation']:.2f}",
        }
    print(pd.DataFrame(rows).T.to_string())


def struts(**options):
    thick, thin = (
        stent.Case(model=stent.Restenosis(struts=stent.Struts(thickness_mm=size)))
        for size in (0.14, 0.05)
    )
    found = stent.forecast(thick, thin, runs=STRUT_PAIRS, **options).to_dict()
    for name, own in [("140 µm", found), ("50 µm", found["other"])]:
        area, stenosis = own["neointima_mm2"]["mean"], own["stenosis_percent"]["mean"]
        chance = shown(own["chance_of_restenosis"], 100)
        print(f"{name}: {area:.3f} mm², stenosis {stenosis:.1f}%, chance {chance}%")
    for name, change in found["difference"].items():
        print(f"50 µm less 140 µm, {name}: {shown(change)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reference, flows, struts)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with show_progress() as progress:
            parts[part](workers=arguments.workers, store=STORE, progress=progress)
