"""The sheets of a workbook, as rows of values.

calamine lays out a whole sheet before it tells its size, and aborts the process if that does not
fit in memory. So what a small file would grow to is measured first.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tissuecast.core.cells import require_cells
from tissuecast.core.errors import InputError
from tissuecast.core.files import File, read_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_WORKBOOK_MB = 16
MOST_UNPACKED_MB = 128

_PLACE = re.compile(r"([A-Za-z]*)(\d*)")


def read_sheets(path: File) -> dict[str, Sequence[Sequence[object]]]:
    """The rows of each visible sheet, from its cell A1, by the sheet's name."""
    data = read_bytes(path, MOST_WORKBOOK_MB)
    sheets: dict[str, Sequence[Sequence[object]]] = {}
    try:
        if data.startswith(b"PK"):  # Only .xls is not zipped.
            _require_small(path, zipfile.ZipFile(io.BytesIO(data)))
        book, count = CalamineWorkbook.from_filelike(io.BytesIO(data)), 0
        for each in book.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                require_cells(str(path), count := count + (last_row + 1) * (last_column + 1))
                # By default a formula that failed would pass for an empty cell.
                sheets[each.name] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in calamine's Rust is no Exception.
        raise InputError(
            f"{path}: not a workbook that can be opened ({error}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None
    return sheets


def _require_small(path: File, book: zipfile.ZipFile) -> None:
    measure = _Measure(path)
    measure.unpack(sum(part.file_size for part in book.infolist()))
    # The shared texts come first, since the sheets refer to them.
    for part in sorted(book.infolist(), key=lambda part: "sharedStrings" not in part.filename):
        content = book.read(part) if part.filename.lower().endswith(".xml") else b""
        if any(word in content for word in (b"sheetData", b"table:table", b"<sst", b":sst")):
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.CharacterDataHandler = measure.tag, measure.text
            parser.Parse(content, True)


class _Measure:
    """Follows the XML of .xlsx or .ods, and refuses too many cells or too much text at once."""

    def __init__(self, path: File) -> None:
        self._path = path
        self._bytes = self._cells_before = self._height = self._width = self._row = self._column = 0
        self._place = (0, 0)
        self._lengths: list[int] = []  # Of the shared texts.
        self._within = ""

    def unpack(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_UNPACKED_MB * 10**6:
            raise InputError(
                f"{self._path}: the workbook unpacks to over {MOST_UNPACKED_MB} MB, the limit. "
                "Save the sheet to use as a file of its own."
            )

    def tag(self, name: str, given: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "c":
            if not (place := _PLACE.fullmatch(given.get("r", ""))):
                raise ValueError("a cell has no place")
            self._column = _column(place[1]) or self._column + 1
            self._place = int(place[2] or self._row), self._column
            self._within = "shared" if given.get("t") == "s" else ""
        elif name in ("v", "is", "f"):
            self._fill(*self._place)
        elif name == "row":
            self._row, self._column = _count(given, "r", self._row + 1), 0
        elif name == "si":
            self._lengths.append(0)
            self._within = "si"
        elif name == "table-row":  # In .ods, a row or a cell may stand for many alike.
            self._row += _count(given, "table:number-rows-repeated", 1)
            self._column = 0
        elif name.endswith("table-cell"):
            self._column += _count(given, "table:number-columns-repeated", 1)
            if any("value" in key or "formula" in key for key in given):
                self._fill(self._row, self._column)
        elif name in ("sheetData", "table"):
            self._cells_before += self._height * self._width
            self._height = self._width = self._row = 0
            self._within = ""

    def text(self, text: str) -> None:
        if self._within == "si":
            self._lengths[-1] += len(text)
        elif self._within == "shared" and text.isdecimal() and int(text) < len(self._lengths):
            self.unpack(self._lengths[int(text)])  # It is copied into each cell that holds it.

    def _fill(self, row: int, column: int) -> None:
        if row > self._height or column > self._width:
            self._height, self._width = max(self._height, row), max(self._width, column)
            require_cells(str(self._path), self._cells_before + self._height * self._width)


def _count(given: dict[str, str], key: str, usual: int) -> int:
    return abs(int(given.get(key, usual)))


@lru_cache(maxsize=2**14)
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters.upper()[:8][::-1]))
