"""The one reader of users' TOML files: into a pydantic model, or one clear message."""

import difflib
import math
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload, as_file, read_text
from tissuecast.core.limits import LARGEST

MOST_MB = 1
MOST_DEPTH = 20

# tomllib takes a time that grows as the square of the parts in a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MOST_DEPTH}}}"""
)
_TOO_DEEP = f"tables or lists are nested over {MOST_DEPTH} deep, the limit. Check the file."

# Text and comments, which stay as they are, and then slips that valid TOML never has outside them.
_PIECE = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|\'\'\'(?:[^']|'(?!''))*+'{0,5}'''
    r"""|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#(?P<comment>[^\n]*+)"""
    r"""|(?P<curly>[“”„][^“”„"\n]*+[“”"]|[‘’][^‘’'"\n]*+[‘’'])|(?P<space>[\xa0\u202f\u200b])|(?P<minus>[−–])"""
    r"|(?P<truth>=[ \t]*+(?:True|TRUE|False|FALSE)\b)"
    r"|(?P<comma>=[ \t]*+-?(?![1-9]\d{0,2},\d{3}\b)\d++,\d++(?=[ \t]*+(?:[,}#\n]|\Z)))",
    re.DOTALL,
)
_MENDS: dict[str | None, Callable[[str], str]] = {
    "curly": lambda text: f'"{text[1:-1]}"',
    "space": lambda _: " ",
    "minus": lambda _: "-",
    "truth": str.lower,
    "comma": lambda text: text.replace(",", "."),
}

_NUMBER = "a number, without quotes or a unit"
_TABLE = "a table of keys and values, under a heading in [single brackets]"
_EXPECTED = {
    "float_type": _NUMBER,
    "float_parsing": _NUMBER,
    "finite_number": "a finite number",
    "int_type": "a whole number, without quotes",
    "string_type": "text in quotes",
    "date_type": "a date without quotes, such as 2027-04-03",
    "bool_type": "true or false, without quotes",
    "list_type": "a list in [brackets], or tables under headings in [[double brackets]]",
    "dict_type": _TABLE,
    "model_type": _TABLE,
}


class Section(BaseModel):
    """A base for a document and its tables. It refuses unknown keys and converts no value.

    Declare arrays as lists. A validator's `ValueError` becomes the message, after its place.
    """

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> Any:
        """Respell keys and choices in place, so that a message finds them under their own names."""
        known = _fields(cls)
        for key in list(given) if isinstance(given, dict) else ():
            if key.lower() in known and key.lower() not in given:
                given[key.lower()] = given.pop(key)
            value = given.get(key := key.lower())
            if isinstance(value, str) and value.lower() in _choices(known.get(key)):
                given[key] = value.lower()
        return given


Model = TypeVar("Model", bound=BaseModel)


def read_document(path: str | PathLike[str] | Upload, model: type[Model]) -> Model:
    """Read a TOML file as `model`."""
    text = _PIECE.sub(_mended, read_text(as_file(path), MOST_MB))
    if _DEEP_KEY.search(text):
        raise InputError(f"{path}: {_TOO_DEEP}")
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+),", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        raise InputError(
            f"{path}: not valid TOML: {error}, in {line.strip()!r:.80}. Write each line as "
            'key = value, with text in "quotes" and / between folders. A number has a decimal '
            "point, and no unit or mark between thousands."
        ) from None
    with located(str(path)):
        _require_plain("", data, 0)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        # Where a list or a table will do, being the other of the two is no clue at all.
        rank = {"extra_forbidden": 0, "list_type": 2, "model_type": 2}
        fault = min(error.errors(), key=lambda fault: rank.get(fault["type"], 1))
        place, problem = _explain(dict(fault), data, model)
        raise InputError(f"{', '.join([str(path), *place])}: {problem}") from None


def _mended(piece: re.Match[str]) -> str:
    return _MENDS.get(piece.lastgroup, str)(piece[0])


def comments(text: str) -> Iterator[tuple[str, str]]:
    """Each comment in a TOML text, after what stands before it on its line."""
    for piece in _PIECE.finditer(text):
        if piece["comment"] is not None:
            yield text[text.rfind("\n", 0, piece.start()) + 1 : piece.start()], piece["comment"]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Open the message of any `InputError` raised inside with `place`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def entry(key: str, index: int, name: object = None) -> str:
    """How messages name table `index`, from 0, of the array of tables `key`."""
    return f"[[{key}]] {index + 1}" + (f' ("{name}")' if isinstance(name, str) else "")


def _require_plain(key: str, value: object, depth: int) -> None:
    """Refuse what tomllib lets through, but would break arithmetic or a file's name."""
    if depth > MOST_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise InputError(f"{key:.60} is too long for a whole number. Write it as in 1e20.")
    size = abs(value) if isinstance(value, float) else 0
    if 0 < size < 1 / LARGEST or LARGEST < size < math.inf:
        raise InputError(
            f"{key:.60} has {value:g}; expected 0, or a size from {1 / LARGEST:g} to {LARGEST:g}."
        )
    if isinstance(value, str) and "\0" in value:
        raise InputError(f"{key:.60} holds the character \\u0000. Remove it.")
    if isinstance(value, dict):
        for name, each in value.items():
            _require_plain(name, each, depth + 1)
    if isinstance(value, list):
        for each in value:
            _require_plain(key, each, depth + 1)


def _explain(fault: dict[str, Any], data: Any, model: type[BaseModel]) -> tuple[list[str], str]:
    """The tables that lead to a fault, and what is wrong there."""
    kind, steps = fault["type"], fault["loc"]
    place, key, value = _follow(
        steps[:-1] if kind in ("missing", "extra_forbidden") else steps, data
    )
    if key and isinstance(value, dict) and not kind.endswith("_type"):
        place, key = [*place, f"[{key}]"], ""
    if kind == "missing":
        return place, f"{key} {steps[-1]} is missing. Add it.".lstrip()
    if kind == "extra_forbidden":
        return place, _unknown(str(steps[-1]), steps[:-1], model)
    if kind == "value_error":
        message = str(fault["ctx"]["error"])
        return [*place, key] if key and not message.startswith(key) else place, message
    wanted = fault["msg"].replace("Input should be", "expected")
    wanted = f"expected {_EXPECTED[kind]}" if kind in _EXPECTED else wanted[0].lower() + wanted[1:]
    found = "a table" if isinstance(value, dict) else f"{value!r:.60}"
    return place, f"{key or 'this'} is {found}; {wanted}."


def _follow(steps: Sequence[str | int], value: Any) -> tuple[list[str], str, Any]:
    """The tables passed, the last key and its value. Steps that name a union's arm are skipped."""
    place, key = [], ""
    for step in steps:
        if isinstance(value, dict) and step in value:
            place += [f"[{key}]"] if key else []
            key, value = str(step), value[step]
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
            if isinstance(value, dict):
                place.append(entry(key, step, value.get("name")))
                key = ""
            else:
                key = f"item {step + 1} of {key}"
    return place, key, value


def _unknown(key: str, steps: Sequence[str | int], model: type[BaseModel]) -> str:
    models = [model]
    for step in steps:
        fields = [_fields(outer)[step] for outer in models if step in _fields(outer)]
        models = [inner for field in fields for inner in _models(field)] or models
    known = list(dict.fromkeys(name for inner in models for name in _fields(inner)))
    if key in _fields(model):
        return f'"{key}" is not a key of this table. Move it above the first [heading].'
    close = difflib.get_close_matches(key.lower(), known, n=1)
    hint = f'Did you mean "{close[0]}"?' if close else "Remove it, or correct it."
    return f'unknown key "{key}". {hint} The keys here are {", ".join(known)}.'


def _fields(model: type[BaseModel]) -> dict[Any, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _choices(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for each in get_args(annotation) for choice in _choices(each))


def _models(annotation: Any) -> list[type[BaseModel]]:
    if arguments := get_args(annotation):
        return [model for argument in arguments for model in _models(argument)]
    return (
        [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
    )
