"""The keys of a study file."""

import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from scipy import stats

from tissuecast.core.documents import Section
from tissuecast.core.durations import seconds_in

MOST_LEVELS = 8
MOST_RUNS = 1_000_000
MOST_VALUES = 10_000_000
MOST_TIMES = 10_000


def _seconds(text: object) -> float:
    if (seconds := seconds_in(str(text))) is not None:
        return seconds
    raise ValueError(f'{text!r} is no time; expected one such as "30 s", "10 min", "2 h" or "1 d".')


def _rising(values: list[float]) -> list[float]:
    if values != sorted(values) or values[0] == values[-1]:
        raise ValueError(f"{values} does not rise; put the lowest first.")
    return values


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


Seconds = Annotated[float, BeforeValidator(_seconds)]
Positive = Annotated[float, Field(gt=0)]
Pair = Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Triple = Annotated[list[float], Field(min_length=3, max_length=3), AfterValidator(_rising)]
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[str], BeforeValidator(_listed)]


class Normal(Section):
    mean: float
    sd: Positive
    within: Pair | None = None


class Lognormal(Section):
    median: Positive
    sigma: Annotated[Positive, Field(le=20)]


class Input(Section):
    uniform: Pair | None = None
    loguniform: Pair | None = None
    triangular: Triple | None = None
    normal: Normal | None = None
    lognormal: Lognormal | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_kind(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and len(given) == 1):
            raise ValueError(
                "expected one distribution, as in { uniform = [0.1, 1.0] }. The kinds are "
                f"{', '.join(cls.model_fields)}."
            )
        return given

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if self.loguniform and self.loguniform[0] <= 0:
            raise ValueError("loguniform needs limits above 0. Give the values, not their logs.")
        return self

    def distribution(self) -> Any:
        if self.loguniform:
            return stats.loguniform(*self.loguniform)
        if self.triangular:
            low, peak, high = self.triangular
            return stats.triang((peak - low) / (high - low), low, high - low)
        if self.lognormal:
            return stats.lognorm(self.lognormal.sigma, scale=self.lognormal.median)
        if normal := self.normal:
            limits = (np.array(normal.within or [-np.inf, np.inf]) - normal.mean) / normal.sd
            return stats.truncnorm(*limits, normal.mean, normal.sd)
        return self.uniform

    def __str__(self) -> str:
        if self.lognormal:
            return f"lognormal, median {self.lognormal.median:g}, sigma {self.lognormal.sigma:g}"
        if normal := self.normal:
            within = ", within {:g} to {:g}".format(*normal.within) if normal.within else ""
            return f"normal, mean {normal.mean:g}, SD {normal.sd:g}{within}"
        (kind,) = self.model_fields_set
        return f"{kind}, {' to '.join(f'{value:g}' for value in getattr(self, kind))}"


class ProgramKeys(Section):
    """The arguments of a `Program`, which holds the defaults."""

    solve: list[list[Text]] | None = None
    outputs: Texts | None = None
    templates: Texts | None = None
    copy_files: Texts | None = Field(None, alias="copy")
    constants: dict[str, Any] | None = None
    success: str | None = None
    success_pattern: str | None = None
    extract: list[list[Text]] | None = None
    timeout: Annotated[Seconds, Field(gt=0)] | None = None
    retries: Annotated[int, Field(ge=0, le=20)] | None = None
    retry_wait: Seconds | None = None
    retry_on: Texts | None = None
    environment: dict[str, Text] | None = None
    cores: Annotated[int, Field(ge=1)] | None = None
    at_once: Annotated[int, Field(ge=1)] | None = None
    keep: Texts | None = None

    def program_arguments(self) -> dict[str, Any]:
        keys = set(ProgramKeys.model_fields)
        return self.model_dump(include=keys, exclude_none=True, by_alias=True)


class Level(ProgramKeys):
    name: str | None = None
    python: str | None = None
    runs: Annotated[int, Field(ge=1, le=MOST_RUNS)] | None = None
    points: str | None = None
    replicates: Annotated[int, Field(ge=1, le=MOST_RUNS)] = 1
    cost: Annotated[Seconds, Field(gt=0)] | None = None
    version: Text | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.name is not None and not re.fullmatch(r"\w[\w -]{0,59}(?<! )", self.name):
            raise ValueError("name also names a folder; use up to 60 letters, digits and hyphens.")
        if self.python is None and not (self.solve and self.outputs):
            raise ValueError(
                'give either python = "model.py:function", or a program\'s solve and outputs.'
            )
        if self.python is not None and (keys := self.program_arguments()):
            raise ValueError(
                f"{next(iter(keys))} belongs to an external program, and this level has python. "
                "Remove one of the two."
            )
        return self


class EvenTimes(Section):
    start: float
    stop: float
    count: Annotated[int, Field(ge=2, le=MOST_TIMES)]


class Chance(Section):
    output: str
    above: float | None = None
    below: float | None = None
    at: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        given = [limit for limit in (self.above, self.below) if limit is not None]
        if not given or given != sorted(set(given)):
            raise ValueError("give above, below, or both with above as the lower.")
        return self


class Accuracy(Section):
    target: Annotated[float, Field(gt=0, lt=1)] | None = None
    budget: Annotated[Seconds, Field(gt=0)] | None = None
    batch: Annotated[int, Field(ge=1, le=64)] = 1

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.target is None and self.budget is None:
            raise ValueError('give target = 0.01, budget = "2 h", or both.')
        return self


class StudyFile(Section):
    name: str | None = None
    times: Annotated[list[float], Field(max_length=MOST_TIMES)] | EvenTimes | None = None
    noisy: bool = False
    inputs: dict[str, Input]
    level: Annotated[list[Level], Field(min_length=1, max_length=MOST_LEVELS)]
    accuracy: Accuracy | None = None
    chance: list[Chance] = Field(default_factory=list)
