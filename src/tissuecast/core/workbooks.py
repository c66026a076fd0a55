"""The sheets of a workbook, as rows of values.

calamine lays out a whole sheet before it tells its size, and aborts the process if that does not
fit in memory. So what a small file would grow to is measured first.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tissuecast.core.cells import require_cells
from tissuecast.core.errors import InputError
from tissuecast.core.files import File, read_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_WORKBOOK_MB = 16
MOST_UNPACKED_MB = 128

_FILLED = re.compile(rb'[<:]c (?:[^<>]*? )?r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_SHARED = re.compile(rb't="s"[^<>]*><v>(\d{1,9})<')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)(?=[\s/>])([^<>]*)")
_REPEATS = re.compile(rb'-repeated="(\d{1,9})"')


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
    _require_unpacked(path, size := sum(part.file_size for part in book.infolist()))
    names = book.namelist()
    if "content.xml" in names:
        require_cells(str(path), sum(_ods_extents(book.read("content.xml"))))
    texts = book.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in names else b""
    lengths = dict(enumerate(map(len, texts.split(b"<si>")[1:])))
    for name in (name for name in names if re.fullmatch(r"xl/worksheets/\w+\.xml", name)):
        sheet = book.read(name)
        require_cells(str(path), _extent(sheet))
        # A text is stored once, and unpacked into every cell that holds it.
        size += sum(lengths.get(int(cell[1]), 0) for cell in _SHARED.finditer(sheet))
        _require_unpacked(path, size)


def _require_unpacked(path: File, size: int) -> None:
    if size > MOST_UNPACKED_MB * 10**6:
        raise InputError(
            f"{path}: the workbook unpacks to over {MOST_UNPACKED_MB} MB, the limit. "
            "Save the sheet to use as a file of its own."
        )


def _extent(sheet: bytes) -> int:
    """The cells from A1 to the last row and column that hold a value."""
    columns, rows = set(), set()
    for cell in _FILLED.finditer(sheet):
        columns.add(cell[1])
        rows.add(cell[2])
    return max(map(_column, columns), default=0) * max(map(int, rows), default=0)


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))


def _ods_extents(content: bytes) -> Iterator[int]:
    """Likewise for each sheet of an .ods file, where a row or a cell may stand for many alike."""
    row = column = height = width = 0
    for tag in _ODS_TAG.finditer(content):
        repeats = int(found[1]) if (found := _REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            yield height * width
            row = height = width = 0
        elif tag[1] == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value" in tag[2] or b"formula" in tag[2]:
                height, width = row, max(width, column)
    yield height * width
