"""A study: uncertain inputs, the levels of a simulator, and the questions asked of it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tissuecast.core.documents import entry, located, read_document
from tissuecast.core.errors import InputError
from tissuecast.core.space import Space
from tissuecast.running.curves import checked_times
from tissuecast.running.program import Program
from tissuecast.running.runner import plan
from tissuecast.study import study_file
from tissuecast.study.python_model import PythonModel
from tissuecast.study.run_tables import read_points


@dataclass(frozen=True, eq=False)
class Level:
    """One version of the simulator, and the points to run it at.

    `cost` is the seconds that one run is said to take, where the study chooses its own runs.
    """

    name: str
    simulator: Program | PythonModel
    design: pd.DataFrame
    replicates: int
    version: str
    cost: float


@dataclass(frozen=True, eq=False)
class Study:
    """What a study file describes. `store` holds a folder of runs for each level."""

    path: Path
    name: str
    space: Space
    descriptions: dict[str, str]
    levels: tuple[Level, ...]
    times: NDArray[np.float64] | None
    chances: tuple[study_file.Chance, ...]
    accuracy: study_file.Accuracy | None
    noisy: bool
    seed: int
    store: Path

    def store_of(self, level: Level) -> Path:
        return self.store / level.name


def read_study(
    path: str | PathLike[str], *, seed: int = 0, store: str | PathLike[str] | None = None
) -> Study:
    """Read a study file. Its runs go in `store`, by default NAME-store beside the file."""
    path = Path(path)
    file = read_document(path, study_file.StudyFile)
    with located(str(path)):
        space = Space({name: given.distribution() for name, given in file.inputs.items()})
        times = file.times
        if isinstance(times, study_file.EvenTimes):
            times = np.linspace(times.start, times.stop, times.count).tolist()
        grid = checked_times(times)
    levels: list[Level] = []
    for index, given in enumerate(file.level):
        with located(f"{path}, {entry('level', index, given.name)}"):
            _check_amount(given, chosen=file.accuracy is not None)
            level = _level(given, given.name or f"level-{index + 1}", path.parent, space, seed)
            if level.name.casefold() in (other.name.casefold() for other in levels):
                raise InputError(f'another level is named "{level.name}". Rename one.')
            if index == len(file.level) - 1:
                _check_that_all_inputs_are_used(level, space)
        levels.append(level)
    return Study(
        path=path,
        name=file.name or path.stem,
        space=space,
        descriptions={name: str(given) for name, given in file.inputs.items()},
        levels=tuple(levels),
        times=grid,
        chances=tuple(file.chance),
        accuracy=file.accuracy,
        noisy=file.noisy,
        seed=seed,
        store=path.with_name(f"{path.stem}-store") if store is None else Path(store),
    )


def _level(given: study_file.Level, name: str, folder: Path, space: Space, seed: int) -> Level:
    simulator: Program | PythonModel
    if given.python is not None:
        simulator = PythonModel.read(folder, given.python)
    else:
        simulator = Program(folder=folder, **given.program_arguments())
        simulator.check_inputs(space.names)
    if (given.runs or 1) * given.replicates * len(space) > study_file.MOST_VALUES:
        raise InputError(
            f"runs × replicates × inputs is over {study_file.MOST_VALUES:,}, the limit for a "
            "level. Ask for fewer runs."
        )
    if given.points is None:
        # Every level takes the start of one sequence. So the levels are nested, and raising `runs`
        # keeps the runs that are stored.
        design = space.sobol(given.runs or 1, seed=seed)
    else:
        design = read_points(folder / given.points, space.names).reset_index(drop=True)
    plan(design, seed, given.replicates)  # What it refuses is refused here, with the file's name.
    version = given.version or simulator.fingerprint
    return Level(name, simulator, design, given.replicates, version, given.cost or 0.0)


def _check_amount(given: study_file.Level, chosen: bool) -> None:
    """A level says how many runs it wants, unless they are `chosen` for accuracy."""
    if chosen and (keys := given.model_fields_set & {"runs", "points", "replicates"}):
        raise InputError(f"[accuracy] chooses the runs, so remove {min(keys)} or [accuracy].")
    if chosen and given.cost is None:
        raise InputError(
            '[accuracy] needs the time of one run, as in cost = "10 min". A rough one will do, '
            "and --check then shows the real one."
        )
    if not chosen and (given.runs is None) == (given.points is None):
        raise InputError('give either runs = 20, or points = "a file.csv" that lists them.')


def _check_that_all_inputs_are_used(level: Level, space: Space) -> None:
    """A cheap level may ignore an input. In the costliest, that would pass for having no effect."""
    if isinstance(level.simulator, Program):
        used = level.simulator.names()
        if unused := [name for name in space.names if name not in used]:
            raise InputError(
                f"no template or command uses the input {unused[0]}. Write {{{{ {unused[0]} }}}} "
                "where its value belongs, or remove it from [inputs]."
            )
