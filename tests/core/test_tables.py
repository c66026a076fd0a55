from datetime import date

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import InputError
from tissuecast.core import cells, grids, workbooks
from tissuecast.core.files import Upload
from tissuecast.core.limits import LARGEST
from tissuecast.core.tables import read_table
from validation import big_files


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "runs.csv"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nx;load\n0,5;1.200,25\n2;−3\n",
        "x\tload\n5e-1\t1.20025D3\n2\t-3\n",
        "# x load\n  0.5   1200.25\n  2  -3\n",
        "Runs of May, by the lab\nMesh,2\n\nX , Load (N)\n0.5, 1200.25\n,\n2,-3\n\n",
        "x,load\nsec,w\n0.5,1200.25\n2,-3\n",
        "x,load\n,(N)\n0.5,1200.25\n# a comment\nx,load\n2,-3\nTotal,1197.25\n\nSource: the lab\n",
        "| x | load |\n|---|---|\n| 0.5 | 1200.25 |\n| 2 | -3 |\n",
        "```csv\nx,load\n0.5,1200.25\n2,-3\n```\n",
    ],
)
def test_tables_that_programs_write_give_the_same_numbers(table_of, text):
    table = table_of(text)
    assert table.numbers("x").tolist() == [0.5, 2]
    assert table.numbers("load").tolist() == [1200.25, -3]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.floats(-LARGEST, LARGEST)] * 3), min_size=1),
    st.sampled_from([",.", "\t.", " .", ";,", "\t,", ";."]),
)
def test_any_numbers_come_back_exactly(table_of, rows, marks):
    separator, decimal = marks
    rows = [*rows, (0.5, 0.25, 1.5)]
    lines = [separator.join(repr(x).replace(".", decimal) for x in row) for row in rows]
    table = table_of("\n".join([separator.join("abc"), *lines]))
    assert list(zip(*(table.numbers(name) for name in "abc"), strict=True)) == rows


@settings(max_examples=150)
@given(st.text(alphabet='ab019,;.-"#/e \t\n\r'))
def test_any_text_is_read_or_refused_with_a_message(table_of, text):
    try:
        table = table_of(text)
        for name in table.columns:
            assert np.isfinite(table.numbers(name)).all()
    except InputError as error:
        message = str(error)
    else:
        message = table.source
    assert "runs.csv" in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1;1,200\n2;0,5\n", 1.2),
        ("a;b\n1;1.200\n2;0,5\n", 1200),
        ('a,b\n1,"1,200"\n2,0.5\n', 1200),
        ("a,b\n1,1.200\n2,3\n", 1.2),
    ],
)
def test_the_rest_of_the_table_settles_a_doubtful_mark(table_of, text, expected):
    assert table_of(text).numbers("b")[0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,2\n\n2,"1,200"\n', 'row 4: b is "1,200"; that is ambiguous'),
        ("a,b\n1,2\n2,20,5\n", "row 3: there are 3 cells under 2 names"),
        ("a b c\n1 2 3\n1 3\n", "row 3: there are 2 cells under 3 names"),
        ("a,b\n1,2o\n2,3\n3,4\n", 'row 2: b is "2o"; expected a number'),
        ("a,b\n1,2\n2,\n", "row 3: b is empty"),
        ("a,b\n1,2\n2,1e999\n", "row 3: b is .1e999"),
        ("a,b\n1,2\n2,10²\n", "row 3: b is .10²"),
        ("a,b\n1,2\n#N/A,#N/A\n3,4\n", "row 3: b is .#N/A"),
        ('a,b,note\n1,2,"open\n2,3,x\n3,4,x\n', "row 2: a quotation mark is not closed"),
        ("a,b,b\n1,2,3\n", 'two columns are named "b"'),
        ("a,c\n1,2\n", 'no one column is named "b"; the header has "a", "c"'),
        ("1,2\n3,4\n", "no table was found"),
        ("a,b\n1,2\n".encode("utf-16-le"), "Save it again with the encoding UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_by_place(table_of, text, message):
    with pytest.raises(InputError, match=f"runs.csv.*{message}"):
        table_of(text).numbers("b")


def test_missing_cells_are_nan_only_on_request(table_of):
    table = table_of("id,y\nfirst,1\nsecond,NA\nthird,\nfourth,2\n")
    np.testing.assert_equal(table.numbers("y", missing=True), [1, np.nan, np.nan, 2])
    assert [table.is_numeric(name) for name in table.columns] == [False, True]


def test_names_that_differ_only_in_case_stay_apart(table_of):
    table = table_of("E,e,0,7\n1,2,3,4\n5,6,7,8\n")
    assert [table.numbers(name)[0] for name in ("E", "e", "7")] == [1, 2, 4]


def test_the_header_may_say_whether_days_or_months_come_first(table_of):
    for form, month in (("dd/mm/yyyy", 4), ("MM/DD/YY", 3)):
        assert table_of(f"when ({form}),v\n03/04/2027,1\n").dates("when")[0].month == month


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["03/04/2027", "10/04/2027"], "row 2.*ambiguous: 4 March or 3 April"),
        (["13/04/2027", "04/20/2027"], "row 3.*put the day first"),
        (["3 April 2027", "10 April"], "row 3.*expected a date"),
        (["2027-02-28", "2027-02-30"], "row 3.*expected a date"),
    ],
)
def test_doubtful_dates_are_refused(table_of, dates, message):
    with pytest.raises(InputError, match=message):
        table_of("when,v\n" + "".join(f"{day},1\n" for day in dates)).dates("when")


def test_a_workbook_is_read_from_its_one_sheet_with_a_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Visits")
    for row in [[], [None, "Title"], [None, "when", "v"], [None, date(2027, 4, 3), 1.234]]:
        sheet.append(row)
    book.save(path := tmp_path / "book.XLSX")
    table = read_table(path)
    assert (table.dates("when"), table.numbers("v").tolist()) == ([date(2027, 4, 3)], [1.234])
    assert table.place(0).endswith('sheet "Visits", row 4')

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="both hold a table"):
        read_table(path)


def test_files_that_are_absent_broken_or_too_large_are_refused(tmp_path, table_of, monkeypatch):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "absent.csv")
    (tmp_path / "broken.xlsx").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not a workbook"):
        read_table(tmp_path / "broken.xlsx")
    monkeypatch.setattr(cells, "MOST_CELLS", 10)
    with pytest.raises(InputError, match="over 10 cells"):
        table_of("a,b\n" + "1,2\n" * 5)
    monkeypatch.setattr(grids, "MOST_TEXT_MB", 1)
    with pytest.raises(InputError, match="over 1 MB"):
        table_of("a,b\n" + "1,2\n" * 250_000)


def test_an_upload_is_read_from_memory_whatever_its_name_points_to(tmp_path):
    (path := tmp_path / "runs.csv").write_text("x,y\n1,2\n")
    assert read_table(Upload(str(path), b"x;y\n3;4,5\n")).numbers("y").tolist() == [4.5]


@pytest.mark.parametrize("separator", "\t;,")
def test_the_spaces_in_a_date_do_not_part_cells(table_of, separator):
    text = "date|ml\n1 Mar 2027|15\n15 Mar 2027|20\n".replace("|", separator)
    assert table_of(text).dates("date") == [date(2027, 3, 1), date(2027, 3, 15)]


def test_a_formula_that_failed_is_not_taken_for_a_missing_value(tmp_path):
    book = openpyxl.Workbook()
    for row in [["day", "v", "w"], [1, 2, 2], [2, "#DIV/0!", "#N/A"], [3, 4, 4]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert np.isnan(table.numbers("w", missing=True)).tolist() == [False, True, False]
    with pytest.raises(InputError, match='row 3: v is "#DIV/0!"'):
        table.numbers("v", missing=True)


def test_a_workbook_is_limited_by_its_unpacked_size_with_its_shared_texts(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_UNPACKED_MB", 1)
    for length in (20_000, 2_000_000):
        with pytest.raises(InputError, match="unpacks to over 1 MB"):
            read_table(big_files.xlsx_of_one_text(tmp_path / "book.xlsx", length, rows=100))


def test_a_row_may_be_longer_than_the_csv_module_allows_a_cell_to_be(table_of):
    names = ",".join(f"the_displacement_of_node_{i}_along_x" for i in range(4000))
    assert len(table_of(f"{names}\n{'1.5,' * 4000}\n").columns) == 4000


def test_short_rows_under_a_wide_header_count_as_full_ones(table_of, monkeypatch):
    monkeypatch.setattr(cells, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="over 1,000 cells"):
        table_of(",".join(f"x{i}" for i in range(100)) + "\n1,2" * 100)


@pytest.mark.parametrize("name", big_files.STRAYS)
def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_laid_out(tmp_path, monkeypatch, name):
    monkeypatch.setattr(workbooks, "CalamineWorkbook", None)
    with pytest.raises(InputError, match="over 4,000,000 cells"):
        read_table(big_files.STRAYS[name](tmp_path / name))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("<row><c r = 'ca900000'><v>0</v></c></row>", "over 4,000,000 cells"),
        ('<row r="900000">' + "<c><v>0</v></c>" * 5 + "</row>", "over 4,000,000 cells"),
        ('<row><c r="CA900000"<c r="B2"><v>0</v></c></row>', "not well-formed"),
    ],
    ids=["other quotes and case", "cells without places", "a broken tag"],
)
def test_a_far_cell_is_seen_however_its_xml_is_spelled(tmp_path, monkeypatch, row, cause):
    monkeypatch.setattr(workbooks, "CalamineWorkbook", None)
    with pytest.raises(InputError, match=cause):
        read_table(big_files.xlsx(tmp_path / "a.xlsx", row))


@pytest.mark.parametrize("rows", [4, 1000])
def test_a_kind_of_table_may_have_fewer_rows(rows):
    assert len(read_table(Upload("a.csv", b"Title\na,b" + b"\n1,2" * 3), most_rows=3)) == 3
    with pytest.raises(InputError, match="over 3 rows"):
        read_table(Upload("a.csv", b"a,b" + b"\n1,2" * rows), most_rows=3)


def test_rows_and_columns_are_limited_as_a_spreadsheets_are(table_of):
    for text, limit in (
        ("a\n" * 1_048_577, "1,048,576 rows"),
        ("a," * 16_384 + "\n1,2", "16,384 col"),
    ):
        with pytest.raises(InputError, match=limit):
            table_of(text)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("day,v,notes\n0,15\n7,20,5\n", "row 3: 20,5 is ambiguous"),
        ("day,v,nurse\n0,15,A\n3,17,B\n7,20,5\n", "row 4: 20,5 is ambiguous"),
        ("day,v,notes\n0,15\n7,20.0,5\n", [15, 20]),
        ("day,v,height\n0,15,\n3,17,NA\n7,20,5\n", [15, 17, 20]),
        ("name,x,v\nlow,0,1\nhigh,2,9\nmean,1,4\n", 'row 4: "mean" is ambiguous'),
        ("name,x,v\nlow,0,1\nhigh,2,9\n\nMean,1,5\n", [1, 9]),
        ("name,x,v\nlow,0,1\nhigh,2,9\nMean,1,5\nSD,1.4,5.7\n", [1, 9]),
    ],
)
def test_no_decimal_passes_for_a_note_and_no_run_for_a_statistic(tmp_path, text, found):
    (path := tmp_path / "t.csv").write_text(text)
    if isinstance(found, str):
        with pytest.raises(InputError, match=found):
            read_table(path)
    else:
        assert read_table(path).numbers("v").tolist() == found
