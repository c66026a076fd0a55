"""One patient's unknowns, narrowed to those that agree with the visits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis import scrambles
from tissuecast.analysis.calibration import Posterior, calibrate
from tissuecast.analysis.observations import Observation
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.space import Space
from tissuecast.skin.case import OWN_PARAMETERS, Case
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.patient import Patient, labelled, prior_space, unknowns
from tissuecast.skin.readings import Gauge, at_rest, measurements, read
from tissuecast.skin.simulations import Simulations

MESH_ERROR = 0.02
"""The SD of the default mesh's error in a reading, as a share of its change from flat skin."""

_EDGE = 0.1


@dataclass(frozen=True, eq=False)
class VisitFit:
    """What the visits say of one patient.

    Attributes:
        posterior: Of the unknowns of the expanders that have visits.
        measurements: A row for each: its `expander`, the fields of its `Gauge`, its `value` and
            `error`, and the columns of `Posterior.fit`. Only those whose `verdict` is "used" count.
        unknowns: A row for each of the patient's, by name: its `parameter`, its `expander` unless
            it is shared, its range before (`prior_low`, `prior_high`), its `median` and 95%
            interval (`low`, `high`) after, whether it was `informed`, and whether the visits push
            it to an end of its range (`at_edge`).
    """

    posterior: Posterior
    measurements: pd.DataFrame
    unknowns: pd.DataFrame

    @property
    def flagged(self) -> pd.DataFrame:
        """The measurements that the model cannot explain. They were left out."""
        return self.measurements[self.measurements["verdict"] != "used"]

    @property
    def uninformed(self) -> tuple[str, ...]:
        """The unknowns that the visits left much as they were."""
        return tuple(self.unknowns.index[~self.unknowns["informed"]])

    def space(self, prior: Space, seed: int, replaced: tuple[str, ...] = ()) -> Space:
        """`prior`, with the posterior for each unknown that has one.

        Nothing is known of the own unknowns of an expander that is `replaced` by another.
        """
        stale = [labelled(parameter, name) for parameter in OWN_PARAMETERS for name in replaced]
        known = [name for name in self.posterior.draws if name in prior.names and name not in stale]
        if not known or len(self.flagged) == len(self.measurements):
            return prior
        draws = scrambles.points(prior, len(self.posterior.draws), scrambles.derived_seed(seed, 7))
        draws[known] = self.posterior.draws[known].to_numpy()
        return Space.from_draws(draws)

    def to_dict(self) -> dict[str, Any]:
        def records(table: pd.DataFrame) -> list[Any]:
            return table.astype(object).where(table.notna(), None).to_dict("records")

        return {
            "measurements": records(self.measurements),
            "flagged": records(self.flagged),
            "unknowns": records(self.unknowns.reset_index()),
            "uninformed": list(self.uninformed),
        }


def fit_visits(
    case: Case, expansions: Mapping[str, Expansion], simulations: Simulations
) -> VisitFit | None:
    """The fit to the case's visits, or None if it has none."""
    emulators, observations, rows, mesh_errors = {}, [], [], {}
    for placement in (each for each in case.placements if each.visits):
        name, measured = placement.name, measurements(placement)
        gauges: dict[str, list[Gauge]] = {}
        for _, gauge, value, error in measured:
            series = gauges.setdefault(gauge.kind, [])
            at = {labelled(f"{gauge.kind} number", name): len(series)}
            series.append(gauge)
            observations.append(Observation(labelled(gauge.kind, name), value, error, at))
            rows.append({"expander": name, **gauge._asdict(), "value": value, "error": error})
        reader = partial(_readings, expansions[name], gauges)
        emulators[name] = simulations.emulator(name, expansions[name], repr(gauges), reader)
        for kind, series in gauges.items():
            changes = emulators[name].runs.outputs[kind].values - [at_rest(g) for g in series]
            if kind not in expansions[name].assumptions and changes.any():
                mesh_errors[labelled(kind, name)] = MESH_ERROR * float(np.mean(changes**2)) ** 0.5
    if not emulators:
        return None
    posterior = calibrate(
        Patient(emulators),
        prior_space({name: expansions[name] for name in emulators}),
        observations,
        discrepancy=mesh_errors,
        reject_outliers=True,
        seed=simulations.seed,
        progress=lambda _, done, total: simulations.progress("Fitting the visits", done, total),
    )
    return VisitFit(
        posterior, pd.DataFrame(rows).join(posterior.fit), _unknowns(expansions, posterior)
    )


def _readings(expansion: Expansion, gauges: dict[str, list[Gauge]], runs: Ensemble) -> xr.Dataset:
    """What the gauges of each kind show in each run."""
    arrays = {str(name): each.values for name, each in runs.outputs.data_vars.items()}
    shown: dict[str, list[np.ndarray]] = {kind: [] for kind in gauges}
    for row, inputs in enumerate(runs.inputs.to_dict("records")):
        trace = {name: values[row] for name, values in arrays.items()}
        parameters = expansion.parameters(inputs)
        for kind, series in gauges.items():
            shown[kind].append(read(series, expansion.protocol, parameters, trace))
    variables = {kind: (("run", f"{kind} number"), values) for kind, values in shown.items()}
    return xr.Dataset(variables, {"run": runs.inputs.index.to_numpy()})


def _unknowns(expansions: Mapping[str, Expansion], posterior: Posterior) -> pd.DataFrame:
    fitted, rows = posterior.table if len(posterior.draws.columns) else pd.DataFrame(), {}
    for expander, expansion in expansions.items():
        for parameter, name in unknowns(expander, expansion).items():
            least, most = expansion.ranges[parameter]
            median, low, high = (least + q * (most - least) for q in (0.5, 0.025, 0.975))
            informed = False
            if name in fitted.index:
                median, low, high, informed = fitted.loc[name, _FITTED]
            at_edge = min(median - least, most - median) < _EDGE * (most - least)
            own = expander if parameter in OWN_PARAMETERS else None
            rows[name] = parameter, own, least, most, median, low, high, informed, at_edge
    columns = ["parameter", "expander", "prior_low", "prior_high", *_FITTED, "at_edge"]
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="name"), columns)
    return table.astype({"informed": bool, "at_edge": bool})


_FITTED = ["median", "low", "high", "informed"]
