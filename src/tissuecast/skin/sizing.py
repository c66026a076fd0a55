"""Other expanders in place of a case's own: candidates, and the size that would cover."""

import bisect
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tissuecast.analysis import scrambles
from tissuecast.core.errors import InputError
from tissuecast.core.space import Space
from tissuecast.skin.case import Case
from tissuecast.skin.expansion import expansions
from tissuecast.skin.model.expanders import Crescent, Expander
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.patient import prior_space
from tissuecast.skin.safety import tenths
from tissuecast.skin.schedules import Goal, Schedule, being_filled, search
from tissuecast.skin.simulations import COARSE, Simulations
from tissuecast.skin.trials import simulated
from tissuecast.skin.visit_fit import VisitFit

_FACTORS = 1.08 ** np.arange(1, 22)
_PILOT_PATIENTS = 48
_MOST_SEARCHES = 3


def exchanged(
    case: Case, others: Mapping[str, Expander], goal: Goal, fit: VisitFit | None, seed: int
) -> tuple[Case, Space]:
    """The case with `others` put in today, under flat skin, and what is then known of the patient.

    Each starts as full as the one that it replaces did: no fuller for its nominal volume, and no
    deeper for its width.
    """
    placements = []
    for each in case.placements:
        if new := others.get(each.name):
            old = each.expander
            ratio = min(_bulk(new) / _bulk(old), (new.nominal_ml or 0) / (old.nominal_ml or 1))
            start_ml = min(tenths(ratio * each.protocol.volumes_ml[0]), goal.safety.most_ml(new))
            protocol = Protocol([goal.today], [start_ml], each.protocol.start)
            each = replace(each, expander=new, protocol=protocol, visits=())
        placements.append(each)
    changed = replace(case, placements=tuple(placements))
    space = prior_space(expansions(changed, goal.prior), changed)
    return changed, fit.space(space, seed, tuple(others)) if fit else space


def large_enough(
    case: Case, goal: Goal, fit: VisitFit | None, work: Simulations
) -> Schedule | None:
    """The schedule of about the smallest expanders, of the same proportions, that cover.

    Coarse runs at the full volume pick the size, and a whole search checks it.
    """
    sizes = []
    with suppress(InputError):  # Past the largest expander that the model takes.
        for factor in _FACTORS:
            others = {p.name: _enlarged(p.expander, float(factor)) for p in being_filled(case)}
            sizes.append(others)

    def covers(others: dict[str, Expander]) -> bool:
        changed, space = exchanged(case, others, goal, fit, work.seed)
        points = scrambles.points(space, _PILOT_PATIENTS, work.seed)
        fills = {name: [goal.safety.most_ml(each)] * 3 for name, each in others.items()}
        days = [goal.today + each for each in (1, 8, 22)]
        trial = simulated(changed, days, fills, goal.prior, points, work, COARSE, limited=False)
        return trial.soonest(goal.chance) is not None

    first = bisect.bisect_left(sizes, True, key=covers)
    for others in sizes[first : first + _MOST_SEARCHES]:
        changed, space = exchanged(case, others, goal, fit, work.seed)
        if (schedule := search(changed, goal, space, work)).obstacle != "size":
            # A wider expander may have a wider margin, which only tightens the limit on stretch.
            return None if schedule.obstacle == "stretch" else schedule
    return None


def _enlarged(expander: Expander, factor: float) -> Expander:
    """In whole millimetres, with a nominal volume that stands as deep for its width."""
    sizes: dict[str, float] = {
        name: math.ceil(factor * getattr(expander, name))
        for name in ("width_mm", "length_mm", "diameter_mm")
        if hasattr(expander, name)
    }
    if isinstance(expander, Crescent):
        width, length = sizes.values()
        area = expander.area_cm2 * width * length / (expander.width_mm * expander.length_mm)
        sizes["area_cm2"] = float(np.clip(round(area, 1), *Crescent.areas_cm2(width, length)))
    larger = replace(expander, **sizes, projection_mm=None)
    nominal_ml = (expander.nominal_ml or 0) * _bulk(larger) / _bulk(expander)
    return replace(larger, nominal_ml=round(nominal_ml))


def _bulk(expander: Expander) -> float:
    return expander.base_cm2 * expander.across_mm
