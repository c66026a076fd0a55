"""The skin page's files: the example, opening and saving a case, and pasted or imported tables."""

import re
from importlib.resources import files
from typing import Any

from tissuecast.core import cells
from tissuecast.core.documents import MOST_MB, comments
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload, read_text
from tissuecast.core.progress import Progress
from tissuecast.report.skin_names import counted
from tissuecast.skin.case_file import case_text, read_case
from tissuecast.skin.fills import read_protocol
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.visits_file import read_visits
from tissuecast.web import skin_form
from tissuecast.web.forms import Form
from tissuecast.web.views import file_name

_PASTED = "What was pasted"
_ROW = re.compile(r"(?<=, row )\d+")
_NOT_IN_COMMENTS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def example(form: Form, progress: Progress) -> dict[str, Any]:
    shipped = files("tissuecast.web") / "example.toml"
    return _opened(Upload(shipped.name, shipped.read_bytes()), [])


def open_case(form: Form, progress: Progress) -> dict[str, Any]:
    chosen = form.uploads("files")
    cases = [each for each in chosen if each.suffix.lower() == ".toml"]
    if len(cases) != 1:
        raise InputError(
            "Choose one case file, whose name ends in .toml, and any tables that it names. "
            'To bring in a table of fills alone, use "Import" under the expander\'s fills.'
        )
    return _opened(cases[0], chosen)


def save_case(form: Form, progress: Progress) -> dict[str, Any]:
    """The notes become the file's opening comments."""
    case = skin_form.read_case(form)
    notes = _NOT_IN_COMMENTS.sub(" ", form.text("notes")).strip().splitlines()
    text = "".join(f"# {line}".rstrip() + "\n" for line in notes) + case_text(case)
    if len(text.encode(errors="replace")) > MOST_MB * 10**6:
        raise InputError(f"A case file holds at most {MOST_MB} MB. Shorten the notes.")
    return {"name": file_name(case.name, ".toml"), "text": text}


def import_fills(form: Form, progress: Progress) -> dict[str, Any]:
    """The fills replace all others, unless they start after the one "above" the pasted cell."""
    chosen, above = form.uploads("files"), form.part("above")
    protocol = read_protocol(chosen[0]) if chosen else _pasted(form.text("text"))
    day, volume = above.number("day"), above.number("volume_ml")
    follows = day is not None and day < protocol.days[0]
    if follows and protocol.volumes_ml[0] < (volume or 0):
        raise InputError(
            f"These fills start below the {volume:g} ml of the row above, so they may be amounts "
            "added. Paste totals, or paste all the fills from the first."
        )
    text = (
        f"Read {counted(len(protocol.days), 'fill')}, ending with {protocol.volumes_ml[-1]:g} ml "
        f"in the expander on day {protocol.days[-1]:g}."
    )
    return {"fields": skin_form.fills_fields(protocol), "text": text, "follows": follows}


def import_visits(form: Form, progress: Progress) -> dict[str, Any]:
    placement, chosen = skin_form.read_placement(form.part("expander"), "x"), form.uploads("files")
    if not (placement and chosen):
        raise InputError("Complete this expander's size and fills first.")
    visits = read_visits(chosen[0], placement.expander, placement.protocol)
    return {
        "fields": skin_form.visits_fields(visits),
        "text": f"Read {counted(len(visits), 'visit')}.",
    }


def _opened(case_file: Upload, tables: list[Upload]) -> dict[str, Any]:
    fields = skin_form.case_fields(read_case(case_file, tables))
    return {"fields": fields | {"notes": _comments(read_text(case_file, MOST_MB))}}


def _comments(text: str) -> str:
    """Those of a valid TOML file. One that ends a line keeps that line before it."""
    notes = []
    for before, comment in comments(text):
        comment = comment.removeprefix(" ").rstrip()
        notes.append(f"{before.strip()}: {comment}" if before.strip() else comment)
    return "\n".join(notes)


def _pasted(text: str) -> Protocol:
    """Two columns that were copied without their header are the page's own two."""
    first = re.split(r"([\t;])", re.split(r"[\r\n]", text.strip(), maxsplit=1)[0].strip())
    if len(first) != 3 or not cells.is_value(when := first[0].strip(' "')):
        return read_protocol(Upload(_PASTED, text.encode(errors="replace")))
    header = f"{'date' if cells.dates(when) else 'day'}{first[1]}volume"
    try:
        protocol = read_protocol(Upload(_PASTED, f"{header}\n{text}".encode(errors="replace")))
    except InputError as error:  # Its rows count the header, which the user never saw.
        raise InputError(_ROW.sub(lambda row: str(int(row[0]) - 1), str(error), 1)) from None
    if list(protocol.volumes_ml) != sorted(protocol.volumes_ml):
        raise InputError(
            "The volumes fall, so they may be amounts added and not totals. Copy them again with "
            'a header that says which, such as "Day" and "Added" or "Total".'
        )
    return protocol
