"""A case file that came in memory together with the tables that it names."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import tomli_w

from tissuecast.core.documents import MOST_MB
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload, read_text
from tissuecast.skin.case import Case
from tissuecast.skin.case_file import parse_case, read_case
from tissuecast.skin.fills import read_protocol
from tissuecast.skin.visits_file import read_visits


def read_bundle(case_file: Upload, tables: Sequence[Upload]) -> Case:
    """The case, with each file that it names taken from `tables`. No path is opened."""
    try:
        document = tomllib.loads(read_text(case_file, MOST_MB))
        expanders: list[dict[str, Any]] = [{**each} for each in document["expander"]]
    except (ValueError, RecursionError, KeyError, TypeError):
        return read_case(case_file)  # Which says what is wrong.
    names = [each.get(key) for each in expanders for key in ("fills", "visits")]
    found = _match([name for name in names if isinstance(name, str)], tables, case_file)
    visits = {}
    for index, each in enumerate(expanders):
        if isinstance(each.get("visits"), str):
            visits[index] = found[each.pop("visits")]
        if isinstance(each.get("fills"), str) and not {"days", "volumes_ml"} & each.keys():
            _write_in_fills(each, found[each.pop("fills")])
    case = parse_case(tomli_w.dumps(document | {"expander": expanders}), case_file.name)
    placements = list(case.placements)
    for index, table in visits.items():
        old = placements[index]
        placements[index] = replace(old, visits=read_visits(table, old.expander, old.protocol))
    # Which expanders a defect has by default depends on the visits.
    given = zip(case.defects, document.get("defect", ()), strict=True)
    defects = tuple(replace(each, expanders=table.get("expanders", ())) for each, table in given)
    return replace(case, placements=tuple(placements), defects=defects)


def _match(names: list[str], tables: Sequence[Upload], case_file: Upload) -> dict[str, Upload]:
    """The table for each name. A browser gives no folders, so only the name's end is compared."""
    chosen = {table.name.casefold(): table for table in tables}
    ends = {name: PureWindowsPath(name).name.casefold() for name in names}
    if len(set(ends.values())) < len(set(map(PureWindowsPath, names))):
        raise InputError(
            f"{case_file} names files of one name in different folders, which cannot be told "
            "apart here. Rename one, in the case file too."
        )
    if missing := [f'"{name}"' for name, end in ends.items() if end not in chosen]:
        raise InputError(
            f"{case_file} keeps its fills or measurements in other files, and lacks "
            f"{', '.join(missing)}. Open it again, and choose those files together with it."
        )
    return {name: chosen[end] for name, end in ends.items()}


def _write_in_fills(expander: dict[str, Any], table: Upload) -> None:
    protocol = read_protocol(table)
    expander |= {"days": protocol.days, "volumes_ml": protocol.volumes_ml}
    if protocol.start and expander.setdefault("start_date", protocol.start) != protocol.start:
        raise InputError(f"{table}: the fills do not start on the case's start_date. Remove that.")
