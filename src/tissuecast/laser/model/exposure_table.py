"""Reads a laser's log: a row per change of state, or a row per pulse."""

import re
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.core.tables import Table, read_table, words
from tissuecast.core.units import MM, SECONDS, WATTS, Units

Array = NDArray[np.float64]

_LENGTHS = {**MM, "px": 1, "pixel": 1, "pixels": 1}
_FILLERS = {"laser", "beam", "in", "pos", "position", "pulse", "elapsed", "output"}
# Each quantity's names, and its units.
_QUANTITIES: dict[str, tuple[set[str], Units]] = {
    "start": ({"start", "on", "from"}, SECONDS),
    "end": ({"end", "stop", "off", "to"}, SECONDS),
    "duration": ({"duration", "length", "width"}, SECONDS),
    "time": ({"time", "t", "timestamp"}, SECONDS),
    "power": ({"power", "p"}, WATTS),
    "x": ({"x"}, _LENGTHS),
    "y": ({"y"}, _LENGTHS),
}
# A column of these words changes the energy, so it must not be passed over.
_GATES = {"shutter", "gate", "enable", "enabled", "emission", "duty", "cycle", "%", "open"}
_GATES |= {"repetition", "rep", "rate", "frequency", "hz", "khz"}
_LATEST_S = 1e6


def read_exposure(path: str | PathLike[str] | Upload) -> tuple[Array, Array, Array, Array | None]:
    """The pulses' starts, lengths and powers, and the path, as `Exposure` holds them."""
    table = read_table(path, prefer=_has_power)
    found = _columns(table)
    starts, power = found.get("start", found.get("time")), found.get("power")
    if starts is None or power is None or ("x" in found) != ("y" in found):
        raise InputError(
            f"{table.source}: the header has {table.listing}; expected time_s and power_w, or "
            "start_s, end_s and power_w, with both or neither of x_mm and y_mm."
        )
    if {"start", "time"} <= found.keys() and not found.keys() & {"end", "duration"}:
        raise InputError(
            f"{table.source}: two of {table.listing} could give the time. Keep time_s, and give "
            "a power of 0 while the laser is off."
        )
    _refuse(table, np.abs(starts) > _LATEST_S, "the time is too large; count from the first frame")
    _refuse(table, power < 0, "the power is negative; expected 0 or more watts")
    _refuse(table, np.diff(starts, prepend=-np.inf) < 0, "the time is before the row above's")
    places = np.column_stack([found["x"], found["y"]]) if "x" in found else None
    if "end" in found or "duration" in found:
        lengths = found["end"] - starts if "end" in found else found["duration"]
        _refuse(table, lengths <= 0, "the pulse does not end after it starts")
        overlap = starts[:-1] + lengths[:-1] * (1 - 1e-9) > starts[1:]
        _refuse(table, np.append(False, overlap), "the pulse starts before the one above ends")
        # Each pulse stays at its own place.
        times = np.column_stack([starts, starts + lengths * (1 - 1e-9)]).ravel()
        places = None if places is None else places.repeat(2, axis=0)
    else:
        last = np.arange(len(table)) == len(table) - 1
        _refuse(table, last & (power > 0), "the laser is left on; add a row with power 0")
        # Rows that repeat a power only add corners to the path.
        changes = np.flatnonzero(np.diff(power, prepend=np.nan))
        times, starts, power = starts, starts[changes], power[changes]
        lengths = np.diff(starts, append=starts[-1])
    fired = (power > 0) & (lengths > 0)
    if not fired.any():
        raise InputError(f"{table.source}: the laser is never on; expected a power above 0.")
    route = None if places is None else np.column_stack([times, places])
    return starts[fired], lengths[fired], power[fired], route


def _has_power(table: Table) -> bool:
    return any(_QUANTITIES["power"][0].intersection(words(name)) for name in table.columns)


def _columns(table: Table) -> dict[str, Array]:
    """Each quantity that the header names, in seconds, watts and mm."""
    found: dict[str, Array] = {}
    for header in table.columns:
        said = set(words(header)) - _FILLERS
        cells = {str(cell) for cell in table.columns[header]} if said and said <= _GATES else set()
        if len(cells) > 1 or (cells and said & {"duty", "rate", "frequency"}):
            raise InputError(
                f'{table.source}: the column "{header}" would not be counted. Give the power that '
                "reaches the tissue, as its mean or with a row for each pulse, and remove it."
            )
        for quantity, (names, units) in _QUANTITIES.items():
            if not said & names:
                continue
            rest = said - names - {"time"}
            if len(rest) > 1 or rest - units.keys():
                if re.search(r"[(\[%]", header) or len(rest) == 1:
                    raise InputError(
                        f'{table.source}: "{header}" is not in a known unit of {quantity}; '
                        f"expected one of {', '.join(units)}. Convert or rename the column."
                    )
                break
            if quantity in found:
                raise InputError(f"{table.source}: two columns give the {quantity}. Remove one.")
            meaning = "counted from the first frame" if quantity in ("start", "time") else ""
            found[quantity] = table.numbers(header, units=units, meaning=meaning)
            if meaning and ":" in str(table.columns[header][0]):
                late = found[quantity][:1] >= 3600
                _refuse(table, late, "this is a time of day; count from the first frame")
            break
    return found


def _refuse(table: Table, bad: NDArray[np.bool_], problem: str) -> None:
    if bad.any():
        raise InputError(f"{table.place(int(bad.argmax()))}: {problem}.")
