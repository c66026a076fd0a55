"""An external program as a simulator."""

import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.core.errors import MOST_WORKERS, InputError, require_type, require_whole
from tissuecast.core.limits import Limit
from tissuecast.running.fingerprints import digest
from tissuecast.running.recipe import Recipe
from tissuecast.running.solves import Solves

_BUILT_IN = ("seed", "cores")
_MOST_RETRIES = 20
_TIMEOUT = Limit(1e-3, 365 * 86400, "It is in seconds, and at most a year")
_RETRY_WAIT = Limit(0, 86400, "It is in seconds, and at most a day")


@dataclass(frozen=True, kw_only=True)
class Program:
    """Fills in templates in a folder for each run, solves there, and reads a table of outputs.

    The fields are the keys of a level in a study file. Files are found from `folder`, and times
    are in seconds. Given a store, `run` keeps each run's folder there and reuses finished solves.
    """

    solve: Sequence[Sequence[str]]
    outputs: str | Sequence[str]
    folder: str | Path = "."
    templates: Sequence[str] = ()
    copy: Sequence[str] = ()
    constants: Mapping[str, Any] = field(default_factory=dict)
    success: str | None = None
    success_pattern: str | None = None
    extract: Sequence[Sequence[str]] = ()
    timeout: float | None = None
    retries: int = 2
    retry_wait: float = 30.0
    retry_on: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    cores: int = 1
    at_once: int | None = None
    keep: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self._check_types()
        require_whole("cores", self.cores, 1, MOST_WORKERS)
        require_whole("retries", self.retries, 0, _MOST_RETRIES)
        _RETRY_WAIT.require("retry_wait", self.retry_wait)
        if self.at_once is not None:
            require_whole("at_once", self.at_once, 1, MOST_WORKERS)
        if self.timeout is not None:
            _TIMEOUT.require("timeout", self.timeout)
        for name in self.output_files:
            if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).name:
                raise InputError(f'outputs names "{name}"; expected a file in the run\'s folder.')
        try:
            re.compile(self.success_pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(
                f"success_pattern is no regular expression ({error}). For plain text, use success."
            ) from None
        try:
            self.names()
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None

    def _check_types(self) -> None:
        lists = {key: getattr(self, key) for key in ("templates", "copy", "retry_on")}
        lists["keep"] = self.keep or ()
        lists["outputs"] = () if isinstance(self.outputs, str) else self.outputs
        for key, names in lists.items():
            if isinstance(names, str):
                raise InputError(f'{key} must be a list, as in ["{names}"].')
            require_type(key, names, Collection, "a list")
            for name in names:
                require_type(f"An entry of {key}", name, str | PathLike, "text")
        for key in ("success", "success_pattern"):
            require_type(key, getattr(self, key), str | None, "text")
        for key in ("constants", "environment"):
            require_type(key, getattr(self, key), Mapping, "a mapping of names to values")
        for name, value in self.environment.items():
            require_type(f"The variable {name}", value, str | PathLike, "text")
        require_type("folder", self.folder, str | PathLike, "the name of a folder")

    @cached_property
    def recipe(self) -> Recipe:
        folder = Path(self.folder).resolve()
        return Recipe(folder, self.templates, self.copy, self.solve, self.extract)

    @property
    def output_files(self) -> list[str]:
        return [self.outputs] if isinstance(self.outputs, str) else list(self.outputs)

    @property
    def fingerprint(self) -> str:
        """Stands for all that decides a solve. The address of a licence server does not."""
        deciding = {k: v for k, v in self.environment.items() if not re.search("LICEN[CS]E", k)}
        return digest(self.recipe.solving, repr(sorted(self.constants.items())), deciding)

    @property
    def reading(self) -> str:
        """Stands for all that turns a finished solve into outputs."""
        return digest(self.recipe.extracting, self.output_files, self.success, self.success_pattern)

    @property
    def is_random(self) -> bool:
        return "seed" in self._placeholders

    @cached_property
    def _placeholders(self) -> set[str]:
        return set().union(*(template.names() for template in self.recipe.all_templates()))

    def names(self) -> set[str]:
        """The inputs that the templates and commands use."""
        return self._placeholders - {*self.constants, *_BUILT_IN}

    def check_inputs(self, inputs: Collection[str]) -> None:
        """Refuse a placeholder that no input fills, and a program that uses no input at all."""
        if shared := {*self.constants, *_BUILT_IN}.intersection(inputs):
            raise InputError(f"{min(shared)} names both an input and a constant; rename the input.")
        known = ", ".join([*inputs, *self.constants])
        unknown = self.names().difference(inputs)
        for template in self.recipe.all_templates() if unknown else ():
            if name := min(template.names() & unknown, default=None):
                raise InputError(
                    f"{template.source}, line {template.line_of(name)}: {name} is neither an "
                    f"input nor a constant; expected one of {known}."
                )
        if not self.names():
            raise InputError(
                "No template or command uses an input, so all runs would be the same. Write "
                f"{{{{ {min(inputs)} }}}} where its value belongs, and list that file in templates."
            )

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        with tempfile.TemporaryDirectory(prefix="tissuecast-") as folder:
            return Solves(self, Path(folder), kept=False)(inputs, rng)
