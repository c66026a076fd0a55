"""Results as plain values, ready for JSON. With no timing, equal studies give equal ones."""

from typing import Any

import xarray as xr

from tissuecast.analysis.estimate import Estimate
from tissuecast.core.ensemble import Ensemble
from tissuecast.study.findings import Answers, Findings, place_of
from tissuecast.surrogates.surrogate import Surrogate


def of_findings(findings: Findings) -> dict[str, Any]:
    study, answers = findings.study, findings.answers
    levels = zip(study.levels, findings.ensembles, strict=True)
    summary = {
        "name": study.name,
        "seed": study.seed,
        "levels": [of_runs(level.name, runs) for level, runs in levels],
        "notes": list(findings.notes),
    }
    if study.accuracy and (refinement := findings.refinement):
        reached = {"error": refinement.error, "cost_seconds": refinement.cost}
        summary["accuracy"] = {"target": study.accuracy.target, **reached}
    if answers is None:
        return summary
    mean = answers.outcomes.mean
    chances = [
        chance.model_dump(exclude_none=True)
        | {"at": place_of(chance, mean), "chance": float(estimate.value)}
        | {"confidence_interval": [float(end) for end in estimate.confidence_interval()]}
        for chance, estimate in zip(study.chances, answers.chances, strict=True)
    ]
    return summary | {
        "surrogate": of_surrogate(answers.surrogate),
        "outputs": _of_outputs(answers),
        "chances": chances,
    }


def of_runs(name: str, runs: Ensemble) -> dict[str, Any]:
    failures = [
        {
            "run": run,
            "reason": row.pop("reason"),
            "transient": row.pop("transient"),
            "inputs": row,
        }
        for run, row in runs.failures.to_dict("index").items()
    ]
    return {"name": name, "succeeded": len(runs), "failed": len(failures), "failures": failures}


def of_surrogate(surrogate: Surrogate) -> dict[str, Any]:
    checked = surrogate.check.table.assign(method=surrogate.methods)
    return {
        "method": surrogate.method,
        "cheap_helped": surrogate.cheap_helped,
        "inputs": list(surrogate.input_names),
        "points": list(surrogate.run_counts),
        "check": checked.to_dict("index"),
    }


def of_first_run(runs: Ensemble) -> dict[str, Any]:
    """The inputs and outputs of a successful run."""
    outputs = runs.outputs.isel(run=0, drop=True)
    return {
        "inputs": runs.inputs.iloc[0].to_dict(),
        "outputs": {name: output.values.tolist() for name, output in outputs.items()},
        "coordinates": _coordinates(outputs),
    }


def _of_outputs(answers: Answers) -> dict[str, Any]:
    outcomes, sensitivity = answers.outcomes, answers.sensitivity
    low, high = outcomes.interval(0.95)
    error = outcomes.mean_estimate.confidence_interval()
    means = outcomes.mean.copy()
    for name in answers.yes_or_no:  # A smooth surrogate overshoots a jump.
        for statistic in (means, *error):
            statistic[name] = statistic[name].clip(0, 1)
        low[name], high[name] = (means[name] > 0.975) * 1.0, (means[name] > 0.025) * 1.0
    first, total = (_by_input(e) for e in (sensitivity.first_estimate, sensitivity.total_estimate))
    return {
        str(name): {
            "coordinates": _coordinates(mean),
            "mean": mean.values.tolist(),
            "confidence_interval": [end[name].values.tolist() for end in error],
            "sd": outcomes.sd[name].values.tolist(),
            "low": low[name].values.tolist(),
            "high": high[name].values.tolist(),
            "variance": _over(outcomes.variance[name], "source"),
            "sobol_first": first[name],
            "sobol_total": total[name],
        }
        for name, mean in means.items()
    }


def _by_input(estimate: Estimate[xr.Dataset]) -> dict[Any, Any]:
    ends, found = estimate.confidence_interval(), {}
    for name, index in estimate.value.items():
        low, high = (_over(end[name], "input") for end in ends)
        found[name] = {
            each: {"value": value, "confidence_interval": [low[each], high[each]]}
            for each, value in _over(index, "input").items()
        }
    return found


def _over(values: xr.DataArray, dim: str) -> dict[str, Any]:
    rows = values.transpose(dim, ...).values.tolist()
    return dict(zip(values[dim].values.tolist(), rows, strict=True))


def _coordinates(values: xr.Dataset | xr.DataArray) -> dict[str, Any]:
    return {str(dim): values[dim].values.tolist() for dim in values.dims}
