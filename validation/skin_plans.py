"""Do plans hold in fresh finite-element runs, and would one visit fewer have done?

    python -m validation.skin_plans [CASE ...] [--patients 200] [--steps even ...]

Each synthetic case is planned for a chance of 90%. Its plan is then run for fresh patients, drawn
at random from what the plan knew: the wide prior, or the posterior if it has visits.

A rival has one visit fewer. Cover depends almost wholly on the volume that is reached, so rivals
aim at the least volume that would cover 90%, in even, shrinking or growing steps of at most 10% of
nominal. If those steps cannot reach it, they are all the largest. The runs are stored, so the
script resumes, though it plans afresh.
"""

import argparse
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy import special

import tissuecast as tc
from tissuecast import skin
from tissuecast.cli.progress import show_progress
from tissuecast.running.fingerprints import digest
from tissuecast.skin.expansion import expansions
from tissuecast.skin.patient import prior_space
from tissuecast.skin.simulations import Simulations
from tissuecast.skin.trials import simulated
from validation.skin_cases import stored

TILTS = {"even": 0, "shrinking": -0.2, "growing": 0.2}
"""By how much the last step exceeds the mean, and the first falls short of it."""


def just_inserted(expander, start_ml, defect):
    placement = skin.Placement("expander", None, expander, skin.Protocol([0], [start_ml]))
    return skin.Case("synthetic", placements=(placement,), defects=(defect,))


CASES = {
    "visits": skin.read_case(files("tissuecast") / "examples/patient-with-visits.toml"),
    "rectangle": just_inserted(skin.Rectangle(30, 60, nominal_ml=50), 15, skin.Defect(3)),
    "round": just_inserted(skin.Round(60, nominal_ml=90), 25, skin.Defect((4, 6), width_mm=10)),
}


class StoredSimulations(Simulations):
    def at(self, name, expansion, points):
        design = pd.DataFrame(expansion.parameters(points[list(expansion.ranges)]), points.index)
        keep = stored("plans", digest(repr(expansion)), digest(design.to_numpy().tolist()))
        return tc.run(
            expansion.traced, design, workers=self.workers, progress=self.progress, **keep
        )


def broken_limits(plan):
    """The safety defaults that the plan's fills break, worked out from its case file alone."""
    broken = set()
    for before, after in zip(plan.case.placements, plan.planned_case.placements, strict=True):
        made, nominal = len(before.protocol.days), after.expander.nominal_ml
        if before == after:
            continue
        days, volumes = np.array(after.protocol.days), np.array(after.protocol.volumes_ml)
        added = np.diff(volumes, prepend=-1)
        gaps = np.diff(days[added > 0], prepend=-np.inf)[days[added > 0] >= days[made]]
        faults = {
            "wait": days[made] < days[0] + 10,
            "gap": gaps < 7,
            "step": added[made:] > nominal / 10 + 1e-9,
            "nominal": (volumes > nominal)[made:] & (added > 0)[made:],
        }
        broken |= {name for name, fault in faults.items() if np.any(fault)}
    return sorted(broken)


def rivals(plan, trial, tilts):
    """Fills that have one visit fewer than the plan, whose own `trial` tells the volume needed."""
    (placement,), count = plan.schedule.placements, plan.schedule.removal - 1
    if count < 1:
        return {}
    name, start = placement.name, placement.protocol.volumes_ml[-1]
    held = np.array(trial.fills[name]) - trial.added_ml[name]
    scores = special.ndtri(trial.chances.clip(0.002, 0.998))
    needed = np.interp(special.ndtri(plan.goal.chance), scores, held) - start
    most, found = placement.expander.nominal_ml / 10, {}
    if needed >= most * count:
        found["largest"] = np.full(count, most)
    for title in tilts if not found else ():
        shares = 1 + TILTS[title] * np.linspace(-1, 1, count)
        found[title] = np.minimum(needed * shares / shares.sum(), most)
    volumes = {title: (start + steps.cumsum()).round(2).tolist() for title, steps in found.items()}
    return {title: {name: [*each, each[-1]]} for title, each in volumes.items()}


def check(plan, count, work, tilts=tuple(TILTS)):
    """The share of fresh patients who are covered, and who keep to the limit, by each schedule."""
    case, schedule = plan.case, plan.schedule
    space = prior_space(expansions(case, plan.goal.prior), case)
    space = plan.fit.space(space, plan.seed) if plan.fit else space
    points = space.from_unit(np.random.default_rng(2028).random((count, len(space))))
    days, fills = schedule.trial.until(schedule.removal)
    trials = {"The plan": simulated(case, days, fills, plan.goal.prior, points, work)}
    for title, each in rivals(plan, trials["The plan"], tilts).items():
        trial = simulated(case, days[:-1], each, plan.goal.prior, points, work)
        trials[f"One visit fewer, {title} steps"] = trial
    rows = {"Stated": [schedule.chance_of_cover, schedule.chance_within_limit]}
    rows |= {title: [t.chances[-1], t.keeps[:, -1].mean()] for title, t in trials.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["covered", "within the limit"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--patients", type=int, default=200)
    parser.add_argument("--steps", nargs="*", choices=list(TILTS), default=list(TILTS))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for title in options.cases:
        with show_progress() as progress:
            plan = skin.plan(CASES[title], workers=options.workers, progress=progress)
            work = StoredSimulations(None, 0, options.workers, skin.RunCache(), progress)
            table = check(plan, options.patients, work, options.steps)
        print(f"\n{title}: {plan}\n{plan.planned_case.placements[0].protocol}")
        print(f"Safety defaults broken: {', '.join(broken_limits(plan)) or 'none'}")
        print(table.round(3).to_string(), flush=True)
