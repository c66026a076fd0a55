"""The report of a study, and that of a surrogate fitted to tables."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from tissuecast.report import study_charts as charts
from tissuecast.report import study_words as words
from tissuecast.report.page import render
from tissuecast.study.findings import Findings, failing_inputs
from tissuecast.surrogates.surrogate import Surrogate

_MOST_DRAWN = 12
_MOST_LISTED = 30


def study_page(findings: Findings, summary: Mapping[str, Any]) -> str:
    """`summary` is that of `findings`."""
    study, levels = findings.study, []
    for level, runs in zip(study.levels, findings.ensembles, strict=True):
        names = failing_inputs(study, runs)[:3]
        pairs = list(combinations(names, 2)) if names[1:] else [(names[0], "")]
        levels.append({"name": level.name, "runs": runs, "pairs": pairs})
    return render(
        "study.html",
        title=study.name,
        study=study,
        answers=findings.answers,
        summary=summary,
        levels=levels,
        **_shared(),
    )


def fit_page(title: str, surrogate: Surrogate, summary: Mapping[str, Any]) -> str:
    """`summary` is that of `surrogate`."""
    return render("fit.html", title=title, surrogate=surrogate, summary=summary, **_shared())


def _shared() -> dict[str, Any]:
    return {
        "charts": charts,
        "words": words,
        "most_drawn": _MOST_DRAWN,
        "most_listed": _MOST_LISTED,
    }
