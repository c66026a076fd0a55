"""Every kind of file that users bring, in every ordinary way of saving or typing it."""

import csv
import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pytest

from tissuecast import InputError, laser, skin, stent
from tissuecast.core.files import Upload
from tissuecast.laser.recordings import timing
from tissuecast.running.results import read_results
from tissuecast.study.definition import read_study
from tissuecast.study.run_tables import read_points, read_runs
from validation import big_files

BOX = skin.Rectangle(width_mm=30, length_mm=60)
DATES = [date(2027, 3, 1), date(2027, 3, 15), date(2027, 4, 5)]


def fills(path):
    protocol = skin.read_protocol(path)
    return protocol.days, protocol.volumes_ml


def visits(path):
    found = skin.read_visits(path, BOX, skin.Protocol([0, 40], [15, 20], DATES[0]))
    return list(zip(*((v.day, v.marks_mm, v.tape_mm) for v in found), strict=True))


def runs(path):
    return np.hstack(read_runs([path], ["depth_mm", "modulus"])[0]).T


def exposure(path):
    return [laser.Exposure.from_table(path).energy_j([0.25, 1, 1300])]


def results(path):
    ((_, curve),) = read_results(path.parent, [path.name]).items()
    return curve[curve.dims[0]], curve


NUMBERS = [[0.5, 2, 3.25], [850, 1200.5, 15000], [-3, 4.75, 7]]
RUNS = dict(zip(["depth_mm", "modulus", "force_n"], NUMBERS, strict=True))
TIMES = [0, 0.5, 1200.25]
FRAME = [[21.5, 22, 23.25, 21], [22, 1200.5, 45, 22.5], [-3, 21, 24.75, 20]]
# Each kind's reader, the columns of its clean file, and the numbers that they stand for.
TABLES = {
    "fills": (fills, {"day": [0, 14, 35], "volume_ml": [15, 1200.5, 1198]}, None),
    "fills by date": (
        fills,
        {"date": DATES, "added_ml": [15, 1185.5, -2.5]},
        [[0, 14, 35], [15, 1200.5, 1198]],
    ),
    "visits": (
        visits,
        {"date": DATES, "marks_mm": [50, 50, 50], "tape_mm": [55, 58, 61.5]},
        [[0, 14, 35], [50, 50, 50], [55, 58, 61.5]],
    ),
    "runs": (runs, RUNS, None),
    "points": (lambda path: read_points(path, list(RUNS)).T, RUNS, None),
    "results": (results, {"time_s": TIMES, "force_n": NUMBERS[2]}, None),
    "exposure": (exposure, {"time_s": TIMES, "power_w": [2, 0.5, 0]}, [[0.5, 1.25, 600.875]]),
    "times": (lambda path: [timing.read_times(path)], {"time_s": TIMES}, None),
    "frame": (lambda path: laser.read_recording(path)[0].T, dict(enumerate(FRAME)), None),
}


def text(rows, separator=",", spell=str, encoding="utf-8", **dialect):
    rows = [[spell(c) if isinstance(c, int | float) else c for c in row] for row in rows]
    csv.writer(file := io.StringIO(), delimiter=separator, **dialect).writerows(rows)
    return ".csv", file.getvalue().encode(encoding)


def comma(number):
    return str(number).replace(".", ",")


def grouped(marks):
    return lambda number: f"{number:,}".translate(str.maketrans(",.", marks))


def xlsx(rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return ".xlsx", file.getvalue()


def formulas(rows):
    """Each number as a formula with its last result, as a spreadsheet stores it."""
    book = zipfile.ZipFile(io.BytesIO(xlsx(rows)[1]))
    as_formula = (rb"<v>([^<]*)</v>", rb"<f>\1*1</f><v>\1</v>")
    parts = {name: re.sub(*as_formula, book.read(name)) for name in book.namelist()}
    return ".xlsx", big_files.packed(io.BytesIO(), parts).getvalue()


def ods(rows):
    def cell(value):
        kind = {str: "string", date: "date"}.get(type(value), "float")
        key = "value" if kind == "float" else f"{kind}-value"
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return ".ods", big_files.ods(io.BytesIO(), body).getvalue()


def behind_other_sheets(book):
    book.create_sheet("About", 0).append(["Notes only"])
    book.copy_worksheet(book.worksheets[1]).sheet_state = "hidden"


def named(rows, spell):
    return [[spell(c) if isinstance(c, str) else c for c in row] for row in rows]


def dated(rows, spell):
    return [[spell(c) if isinstance(c, date) else c for c in row] for row in rows]


def unit_row(rows):
    return [*zip(*(name.partition("_")[::2] for name in rows[0]), strict=True), *rows[1:]]


def units_in_cells(rows):
    units = [name.partition("_")[2] for name in rows[0]]
    body = ([f"{c} {u}".strip() for c, u in zip(row, units, strict=True)] for row in rows[1:])
    return [rows[0], *body]


def summed(rows, *labels):
    body = ([f"case {i}", *row] for i, row in enumerate(rows[1:]))
    return [["label", *rows[0]], *body, *([label] + [9.5] * len(rows[0]) for label in labels)]


TITLE = [["Größe – 5 µm at 20 °C"], []]
FORMS = {
    "clean": text,
    "byte-order mark": lambda rows: text(rows, encoding="utf-8-sig"),
    "UTF-16 with tabs": lambda rows: text(TITLE + rows, "\t", encoding="utf-16"),
    "Windows-1252": lambda rows: text(TITLE + rows, ";", comma, encoding="cp1252"),
    "CR alone": lambda rows: text(rows, lineterminator="\r"),
    "tabs and decimal commas": lambda rows: text(rows, "\t", comma),
    "spaces": lambda rows: text(rows, " "),
    "quoted decimal commas": lambda rows: text(rows, ",", comma, quoting=csv.QUOTE_ALL),
    "semicolons and decimal commas": lambda rows: text(rows, ";", comma),
    "exponents": lambda rows: text(rows, spell="{:.7E}".format),
    "typographic minus": lambda rows: text(rows, spell=lambda x: str(x).replace("-", "−")),
    "1,200.5": lambda rows: text(rows, spell=grouped(",.")),
    "1.200,5": lambda rows: text(rows, ";", grouped(".,")),
    "1 200,5": lambda rows: text(rows, ";", grouped("\xa0,"), encoding="cp1252"),
    "title": lambda rows: text([["Seen in May", "by the lab"], ["Age", 4], [], *rows]),
    "blank rows": lambda rows: text(each for row in rows for each in ([""] * len(row), row)),
    "blank columns": lambda rows: text(["", *row, "", ""] for row in rows),
    "a note below": lambda rows: text([*rows, ["Checked by the lab", "twice"]]),
    "xlsx": xlsx,
    "xlsx of text": lambda rows: xlsx([list(map(comma, row)) for row in rows]),
    "formulas": formulas,
    "merged title": lambda rows: xlsx(TITLE + rows, lambda book: book.active.merge_cells("A1:C1")),
    "second sheet": lambda rows: xlsx(rows, behind_other_sheets),
    "ods": ods,
}
WITH_A_HEADER = {
    "upper case": lambda rows: text(named(rows, str.upper)),
    "Name (unit)": lambda rows: text(named(rows, lambda n: re.sub("_(.*)", r" (\1)", n).title())),
    "a row of units": lambda rows: text(unit_row(rows)),
    "units in cells": lambda rows: text(units_in_cells(rows)),
    "an index": lambda rows: text([i or "", *row] for i, row in enumerate(rows)),
    "a total": lambda rows: text(summed(rows, "Total")),
    "statistics": lambda rows: xlsx(summed(rows, "Mean", "SD", "Min", "Max")),
}
DATE_FORMS = ["%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y 09:30", "%d-%b-%y", "%B %d, %Y"]
DATE_FORMS += ["%a %d/%m/%Y", "%Y. %m. %d.", "%Y-%m-%dT09:30:00Z"]
WITH_DATES = {f: lambda rows, f=f: text(dated(rows, f"{{:{f}}}".format)) for f in DATE_FORMS} | {
    "serial dates": lambda rows: xlsx(dated(rows, lambda day: (day - date(1899, 12, 30)).days)),
    "dates and times": lambda rows: xlsx(dated(rows, lambda day: datetime.combine(day, time(9)))),
}


def crossed():
    for kind, (_, columns, _) in TABLES.items():
        forms = FORMS | (WITH_A_HEADER if kind != "frame" else {})
        for name, form in (forms | (WITH_DATES if "date" in columns else {})).items():
            # A program's table has no column of labels.
            if kind != "results" or name not in ("a total", "statistics"):
                yield pytest.param(kind, form, id=f"{kind}: {name}")


def read(folder, kind, saved):
    suffix, data = saved
    (path := folder / f"file{suffix}").write_bytes(data)
    return np.asarray(TABLES[kind][0](path), float).tolist()


def clean(kind):
    _, columns, meant = TABLES[kind]
    return meant or list(columns.values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.mark.parametrize(("kind", "form"), list(crossed()))
def test_a_table_gives_the_clean_files_numbers(folder, kind, form):
    columns = TABLES[kind][1]
    rows = [list(columns)] * (kind != "frame") + [*map(list, zip(*columns.values(), strict=True))]
    assert read(folder, kind, form(rows)) == clean(kind)


def lines(table):
    """Rows are parted by " / ". Excel on Windows saves this encoding."""
    return ".csv", table.replace(" / ", "\n").encode("cp1252")


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        ("fills", "Week,Volume (l) / 0,0.015 / 2,1.2005 / 5,1.198"),
        ("fills", "Week,Day,Total (cm³) / 1,0,15 / 3,14,1200.5 / 6,35,1198"),
        ("fills", "Day,Volume (ml) / Day 0,15 / 2 weeks,1.2005 l / 35 d,1198cc"),
        ("fills", "Day,Volume / 2027-03-01,15 / 2027-03-15,1200.5 / 2027-04-05,1198"),
        ("fills", "Size,30,60 / day,x,volume / 0,1,15 / 14,1,1200.5 / 35,1,1198 / Signed:,1.5.27"),
        ("fills", "Day,Date,Volume / Mon,1.3.27,15 / Mon,15.3.27,1200.5 / Mon,5.4.27,1198"),
        (
            "runs",
            "no,depth_mm,modulus,f / Mean,1,1,1 / 1,.5,850,-3 / 2,2,1200.5,4.75 / 3,3.25,15e3,7",
        ),
        ("visits", "Week,Marks (cm),Tape (cm) / 0,5,5.5 / 2,5,5.8 / 5,5,6.15"),
        ("visits", "day,marks_in,tape / 0,50mm,55 mm / 14,5 cm,58 mm / 35,1.968503937007874,61.5"),
        (
            "runs",
            "depth_mm,modulus,force / 0.5,850 Pa,-3 N / 2,1200.5 Pa,4.75 N / 3.25,15e3 Pa,7 N",
        ),
        ("runs", "depth_mm,modulus,strain / 0.5,850,-300% / 2,1200.5,475% / 3.25,15000,700 %"),
        ("runs", "a,depth_mm,modulus,f / min,0.5,850,-3 / mid,2,1200.5,4.75 / max,3.25,15000,7"),
        ("exposure", "Time (µs);Power (mW) / 0;2000 / 500000;500 / 1.200.250.000;0"),
        ("exposure", "time,power / 0:00:00,2 W / 0:00:00.5,500 mW / 20:00.25,0"),
        ("times", "Frame,Time (ms) / 1,0 / 2,500 / 3,1200250"),
        ("times", "time_s / 0 / 0,5 / 1200,25"),
        ("times", "Timestamp / 3/4/2027 11:50:00 PM / 3/4/2027 11:50:00.5 PM / 4/4/27 0:10:00.25"),
    ],
)
def test_other_units_and_spellings_give_the_clean_files_numbers(folder, kind, table):
    assert read(folder, kind, lines(table)) == clean(kind)


def test_two_inputs_are_not_read_from_one_column(folder):
    (path := folder / "moduli.csv").write_text("E',x\n1,2\n")
    with pytest.raises(InputError, match="one column could be"):
        read_points(path, ["E'", "E''"])


def test_a_workbooks_times_and_percentages_are_the_numbers_that_they_show(folder):
    spans = [timedelta(seconds=each) for each in TIMES]
    for cells in (spans, [datetime(2027, 3, 1, 9) + span for span in spans]):
        assert read(folder, "times", xlsx([["Time"], *zip(cells)])) == [TIMES]
    assert read(folder, "times", lines("time / 0:00:05 / 0:01:05")) == [[5, 65]]

    def as_percentages(book):
        for cell in book.active["C"]:
            cell.number_format = "0%"
        other = book.create_sheet("Another table", 0)
        for row in (["Mesh", "Cells"], [1, 500]):
            other.append(row)

    saved = xlsx([list(RUNS), *zip(*NUMBERS, strict=True)], as_percentages)
    assert read(folder, "runs", saved) == NUMBERS


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [
        ("fills", "date,volume / 03/04/2027,15 / 10/04/2027,20", "row 2.*4 March or 3 April"),
        ("fills", 'day,volume / 0,15 / 7,"1,200"', "row 3.*ambiguous"),
        ("fills", "day\tvolume / 0\t950 / 7\t1.200", "row 3.*ambiguous"),
        ("fills", "day,volume / 0,15 / 7,0.02 l", "row 2.*other cells have a unit"),
        ("fills", "day,volume / 0,15 / 7,5 / 14,5 / 21,6", "may hold amounts added"),
        ("fills", "day,volume,note / 0,15, / 7,20,5,sore", "row 3: there are 4 cells under 3"),
        ("fills", "day,volume (%) / 0,15 / 7,20", 'no column is named "volume_ml"'),
        ("fills", "day,volume / 0,15 / 7,20 / 14 25", "row 4"),
        ("visits", "day,stretch (%) / 0,115", "would not be used"),
        ("fills", "date,added / 1 mars 2027,15 / 8 mars 2027,5", "row 2.*expected a date"),
        ("visits", "day,hieght,stretch / 7,12,1.2", '"hieght" would not be used'),
        ("runs", "depth_mm,modulus,f / 1,2,3 / 2,2,2 / 3,1,1 / 1,1,2 / 7,6,8", "row 6: .* the sum"),
        ("exposure", "time,power,shutter / 0,2,open / 1,2,shut / 2,0,shut", "not be counted"),
        ("exposure", "time,power,laser on / 0,2,0 / 1,2,1 / 2,0,1", "could give the time"),
        ("exposure", "time,power / 10:00:00,2 / 10:00:01,0", "row 2: this is a time of day"),
        ("frame", "time,T1,T2 / 0,21,22 / 1,23,24", "a list of pixels or of times"),
        ("visits", "expander,day,height / A,7,12 / B,7,19", "visits of one expander"),
        ("runs", "depth_mm;modulus;f / 1;1.200;3 / 2;850;4", "row 2.*ambiguous"),
        ("runs", "depth_mm\tmodulus\tf / 1\t0.5\t850\t3", "4 cells under 3 names"),
        ("runs", "depth_mm,modulus,f,g / 1,2,3,4 N / 2,3,4,1 kN", 'row 2: g is "4 N"'),
        ("points", "depth_mm,modulus,force_n / 1 cm,2,3", 'depth_mm is "1 cm"'),
        ("points", "depth (cm),modulus,force_n / 1,2,3", "if its unit differs"),
        ("exposure", "time,power / 0:30,2 / 1:30,0", "row 2: time is .0:30"),
        ("times", "time_s / 0 / 1,200", "row 3.*ambiguous"),
        ("frame", "Room: 72 °F / 71,72,73 / 72,75,71", "unit is ambiguous"),
        ("frame", "x,y,T / 0,0,21.5 / 1,0,22 / 0,1,23 / 1,1,21", "a list of pixels"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(folder, kind, table, cause):
    with pytest.raises(InputError, match=rf"file\.csv.*{cause}"):
        read(folder, kind, lines(table))


@pytest.mark.parametrize(
    "stamps",
    [
        ["Time = 123:23:59:59.750000", "Time = 124:00:00:00.250000"],
        ["Date time,2027-04-03T23:59:59.75", "Date time,2027-04-04T00:00:00.25"],
        ["Time: 23:59:59,75", "Time: 00:00:00,25"],
        ["Date;3/4/2027 12:59:59.75 PM", "Date;3/4/2027 1:00:00.25 PM"],
        ["Time (ms) = 750", "Time (ms) = 1250"],
        ["Time = 750 ms", "Time = 1,25 s"],
    ],
    ids=str,
)
def test_stamps_above_frames_order_and_time_them(tmp_path, stamps):
    for name, stamp in zip((2, 1), stamps, strict=True):
        (tmp_path / f"{name}.csv").write_text(f"{stamp}\n2{name},20,21\n20,22,21\n")
    video = laser.read_recording(tmp_path)
    assert video[:, 0, 0].to_series().to_dict() == {0: 22, 0.5: 21}


@pytest.mark.parametrize(
    "names", ["0.25 0.5", "t_0,25s t_0,5s", "0p25 0p5", "250ms 500ms", "250000us 500000us"]
)
def test_times_in_names_order_and_time_frames(tmp_path, names):
    for name in names.split():
        (tmp_path / f"{name}.csv").write_text("21,20,21\n20,22,21\n")
    assert laser.read_recording(tmp_path, times="names")["time"].values.tolist() == [0.25, 0.5]


def skin_case(source):
    (each,) = (case := skin.read_case(source)).placements
    return case.name, each.expander == skin.Round(diameter_mm=50.5), each.expanded_before


def stent_case(path):
    case = stent.read_case(path)
    return case.name, case.model.struts.thickness_mm == 0.12, case.model.days == 20


def study(path):
    found = read_study(path)
    return found.name, found.descriptions == {"a": "normal, mean -1.5, SD 0.2"}, found.noisy


SKIN = """[[expander]]
shape = "round"
diameter_mm = 50.5 # 1,5 “x”
expanded_before = true
days = [0, 7]
volumes_ml = [10, 20]
"""
STUDY = """noisy = true
[inputs]
a = { normal = { mean = -1.5, sd = 0.2 } }
[[level]]
solve = [["x", "{{ a }}"]]
outputs = "y"
timeout = "2.5 min"
runs = 2
"""
DOCUMENTS = {
    "skin": (skin_case, SKIN),
    "page": (lambda path: skin_case(Upload(path.name, path.read_bytes())), SKIN),
    "stent": (stent_case, "days = 20\n[struts]\nthickness_mm = 0.12\n"),
    "study": (study, STUDY),
}
NAME = "José’s case = 1.5"
TYPINGS = {
    "clean": str.encode,
    "byte-order mark": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda t: t.encode("utf-16"),
    "Windows-1252": lambda t: t.encode("cp1252"),
    "CR alone": lambda t: t.replace("\n", "\r").encode(),
    "decimal commas": lambda t: re.sub(r'(?<=\d)\.(?=\d+[^"])', ",", t).encode(),
    "curly quotes": lambda t: re.sub(r'"(.*?)"', r"“\1”", t).encode(),
    "from a word processor": lambda t: (
        re.sub(r"(?m)^(\w+) ", "\\1\xa0", t).replace("-", "–").encode()
    ),
    "other case": lambda t: re.sub(
        r"(?m)^\[*\w\w+|round|true|sd", lambda m: m[0].upper(), t
    ).encode(),
}


@pytest.mark.parametrize("typing", TYPINGS)
@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_toml_file_gives_the_clean_files_values(folder, kind, typing):
    reader, body = DOCUMENTS[kind]
    (path := folder / "file.toml").write_bytes(TYPINGS[typing](f'name = "{NAME}"\n{body}'))
    assert reader(path) == (NAME, True, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nominal_ml = 1,200", "line 7.*'nominal_ml = 1,200'.*mark between thousands"),
        ("nominal_ml = 50 ml", "line 7.*no unit"),
        ('nominal_ml = "50"', "without quotes"),
        ("thickness_mm = [1,5, 2,5]", r"such as \[1.5, 2.5\]"),
        ('visits = "data\\tape.csv"', "write / between folders"),
        ("start_date = 03/04/2027", "line 7"),
    ],
)
def test_a_doubtful_line_of_toml_is_refused_with_its_cause(folder, line, cause):
    (path := folder / "file.toml").write_text(f"{SKIN}{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        skin.read_case(path)
