"""Do forecasts that are fitted to visits hold the truth, and are bad measurements caught?

    python -m validation.skin_visits [--patients 400] [--faulty 40]

Synthetic patients are drawn from the wide prior, with the paper's lower-face expander and fills.
Their truth comes from a mesh with 1.5 times the elements each way and 1.5 times the time steps.
Each is measured at four visits, with normal errors. Truths and fits are stored, so the script
resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tissuecast as tc
from tissuecast import skin
from tissuecast.cli.progress import show_progress
from tissuecast.core.progress import silent
from tissuecast.running.fingerprints import digest, file_digest
from tissuecast.skin.expansion import expansions
from tissuecast.skin.patient import Patient, prior_space
from tissuecast.skin.readings import Gauge, at_rest, read
from tissuecast.skin.simulations import Simulations
from tissuecast.skin.visit_fit import fit_visits
from validation.skin_cases import patient, stored

FINER = skin.Resolution(refinement=1.5, steps_per_week=6)
DAYS = (14, 28, 49, 70)
MARKS_MM, TAPE_ERROR_MM, ELASTIC_ERROR = 50, 2, 0.01


def _third(change):
    return lambda visits: [*visits[:2], *change(visits[2]), *visits[3:]]


FAULTS = {
    "one tape in cm": _third(lambda v: [replace(v, tape_mm=v.tape_mm / 10)]),
    "one tape 10 mm too long": _third(lambda v: [replace(v, tape_mm=v.tape_mm + 10)]),
    "two tapes alone, 12 mm apart": lambda v: [v[3], replace(v[3], tape_mm=v[3].tape_mm + 12)],
    "marks entered as 40 mm, not 50": lambda visits: [replace(v, marks_mm=40) for v in visits],
}


class Clinic:
    """One expander, its synthetic patients, and forecasts fitted to their visits."""

    def __init__(
        self, placement, days, known=None, runs=None, workers=None, cache=None, progress=silent
    ):
        self.case = skin.Case("synthetic", skin=known or {}, placements=(placement,))
        self.name, self.days = placement.name, days
        self.simulators = expansions(self.case, "wide")
        self.expansion = self.simulators[self.name]
        self.work = Simulations(runs, 0, workers, cache or skin.RunCache(), progress)
        emulator = self.work.emulator(
            self.name, self.expansion, "new skin", lambda runs: runs.outputs[["new_skin_cm2"]]
        )
        self.total = Patient({self.name: emulator}, ["new_skin_cm2"], curves=False)

    def truths(self, count, resolution=FINER, **running):
        """A row for each patient: the new skin, and each exact tape and elastic stretch."""
        finer, space = (
            replace(self.expansion, resolution=resolution),
            tc.Space(self.expansion.ranges),
        )
        design = space.from_unit(np.random.default_rng(2027).random((count, len(space))))
        self.runs = runs = tc.run(finer.traced, design, **running)
        assert not len(runs.failures), runs.failures
        tapes = [Gauge("tape_mm", day, False, "across", MARKS_MM) for day in self.days]
        gauges = tapes + [Gauge("elastic_stretch", day, False) for day in self.days]
        return np.column_stack([runs.outputs["new_skin_cm2"][:, -1], self.read(gauges, resolution)])

    def read(self, gauges, resolution=FINER):
        """What the gauges show for the latest `truths`."""
        expansion, runs = self.expansion, self.runs
        return np.array(
            [
                read(gauges, expansion.protocol, expansion.parameters(inputs), trace, resolution)
                for run, inputs in runs.inputs.iterrows()
                for trace in [runs.outputs.sel(run=run)]
            ]
        )

    def visits(self, truth, number, elastic):
        rng, (tapes, stretches) = np.random.default_rng(number), np.split(truth[1:], 2)
        tapes, stretches = rng.normal(tapes, TAPE_ERROR_MM), rng.normal(stretches, ELASTIC_ERROR)
        return [
            skin.Visit(
                day,
                MARKS_MM,
                tape,
                TAPE_ERROR_MM,
                elastic_stretch=stretch if elastic else None,
                elastic_stretch_error=ELASTIC_ERROR,
            )
            for day, tape, stretch in zip(self.days, tapes, stretches, strict=True)
        ]

    def forecast(self, visits, seed=0):
        """The 95% interval of new skin as `skin.forecast` finds it, without its other outputs."""
        case = replace(self.case, placements=(replace(self.case.placements[0], visits=visits),))
        fit = fit_visits(case, self.simulators, replace(self.work, progress=silent))
        space = prior_space(self.simulators)
        ends = self.total.draw(fit.space(space, seed) if fit else space, seed, silent).interval()
        low, high = (float(end["new_skin_cm2"]) for end in ends)
        return {"low": low, "high": high, "flagged": len(fit.flagged) if fit else 0}

    def score(self, truths, elastic, fault=list, **running):
        def one(inputs, rng):
            number = int(inputs["patient"])
            return self.forecast(fault(self.visits(truths[number], number, elastic)), number)

        runs = tc.run(one, pd.DataFrame({"patient": range(len(truths))}), workers=1, **running)
        assert not len(runs.failures), runs.failures
        found, prior = runs.outputs.to_dataframe(), self.forecast(())
        holds = (found["low"] <= truths[:, 0]) & (truths[:, 0] <= found["high"])
        return {
            "patients": len(found),
            "holds the truth": holds.mean(),
            "median width / prior's": (found["high"] - found["low"]).median()
            / (prior["high"] - prior["low"]),
            "with a flag": (found["flagged"] > 0).mean(),
            "wrong and unflagged": (~holds & (found["flagged"] == 0)).mean(),
        }

    def mesh_errors(self, count):
        """The default mesh's RMS error in each reading, over the reading's RMS change from rest."""
        kinds = {"tape_mm": ("across", MARKS_MM), "height_mm": (), "stretch": ()}
        errors, points = {}, self.runs.inputs[:count]
        usual = self.work.at(self.name, self.expansion, points)
        for kind, line in (kinds | {"elastic_stretch": ()}).items():
            gauges = [Gauge(kind, day, False, *line) for day in self.days]
            fine = self.read(gauges)[:count]
            coarse = [
                read(gauges, self.expansion.protocol, dict(inputs), usual.outputs.sel(run=run))
                for run, inputs in usual.inputs.iterrows()
            ]
            errors[kind] = np.linalg.norm(coarse - fine) / np.linalg.norm(fine - at_rest(gauges[0]))
        return pd.Series(errors)


def stored_fits(name):
    """Fits are kept for as long as the skin's code and the calibration's stay the same."""
    root = Path(tc.__file__).parent
    modules = ["skin/visit_fit", "skin/readings", "analysis/calibration", "analysis/screening"]
    return stored("fits", digest([file_digest(root / f"{each}.py") for each in modules]), name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patients", type=int, default=400)
    parser.add_argument("--faulty", type=int, default=40)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with show_progress() as progress:
        clinic = Clinic(patient(1).placements[0], DAYS, workers=options.workers, progress=progress)
        running = {"workers": options.workers, "progress": progress, **stored("patients")}
        truths = clinic.truths(options.patients, **running)
        print(f"The default mesh's error, %\n{(100 * clinic.mesh_errors(20)).round(2).to_string()}")
        trials = {name: (options.faulty, False, fault) for name, fault in FAULTS.items()}
        trials["tape"] = options.patients, False, list
        trials["tape and elastic stretch"] = options.patients, True, list
        for number, (name, (count, elastic, fault)) in enumerate(trials.items()):
            keep = stored_fits(str(number))
            scores = clinic.score(truths[:count], elastic, fault, progress=progress, **keep)
            print(f"\n{name}\n{pd.Series(scores).round(3).to_string()}", flush=True)
