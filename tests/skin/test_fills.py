import openpyxl
import pytest

from tissuecast import InputError, skin

PROTOCOL = skin.Protocol(days=[0, 7, 21], volumes_ml=[15, 20.5, 18])


def read(tmp_path, text, expander=None):
    (tmp_path / "fills.csv").write_text(text, encoding="utf-8")
    return skin.read_protocol(tmp_path / "fills.csv", expander)


@pytest.mark.parametrize(
    "text",
    [
        "Time (days);Total volume (mL);Nurse\n0;15;A\n7;20,5;B\n21;18;A\n",
        "Visit date,Injected (cc)\n2027-01-01,15\n2027-01-08,5.5\n2027-01-22,-2.5\n",
        "day,added_ml\n0,15\n7,+5.5\n21,-2.5\n",
        "Date,Volume added (cc)\n25/02/2028,15 cc\n03/03/2028,5.5cc\n17/03/2028,-2.5 cc\n",
        "day,date,added_ml,volume_ml\n0,1/2/27,,15\n7,8/2/27,5.5,20.5\n21,22/2/27,-2.5,18\n",
    ],
)
def test_days_or_dates_and_totals_or_amounts_give_the_same_protocol(tmp_path, text):
    assert read(tmp_path, text) == PROTOCOL


def test_withdrawing_everything_leaves_exactly_nothing(tmp_path):
    assert read(tmp_path, "day,added_ml\n0,0.3\n1,-0.1\n2,-0.2\n").volumes_ml == (0.3, 0.2, 0)


def test_the_sheet_with_the_fills_is_found_among_others(tmp_path):
    book = openpyxl.Workbook()
    for row in [["age", "weight"], [2, 12]]:
        book.active.append(row)
    sheet = book.create_sheet()
    for row in [["day", "volume_ml"], *zip(PROTOCOL.days, PROTOCOL.volumes_ml, strict=True)]:
        sheet.append(row)
    book.save(tmp_path / "fills.xlsx")
    assert skin.read_protocol(tmp_path / "fills.xlsx") == PROTOCOL


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,volume_ml\n0,15\n\n7,-2\n", "row 4: the volume is -2 ml; expected 0 or more"),
        ("day,volume_ml\n0,15\n7,\n", 'row 3: volume_ml is empty.*name it "added_ml"'),
        ("day,volume_ml\n0,15\n7,2 oz\n", 'row 3: volume_ml is "2 oz"'),
        ("day,volume_ml\n0,15\n14,20\n7,22\n", "row 4: day 7 follows day 14"),
        ("date,volume_ml\n2027-01-08,15\n2027-01-01,20\n", "row 3: 2027-01-01 follows 2027-01-08"),
        ("day,volume_ml\n0,15\n7,163\n", "row 3: the volume is 163 ml; expected at most 162"),
        ("day,added_ml\n0,5\n7,-6\n", "row 3: added_ml takes the total to -1 ml"),
        ("day,added_ml,volume_ml\n0,5,5\n7,5,12\n", "row 3: 5 ml were added, but .* by 7 ml"),
        ("day,added_ml,removed_ml\n0,5,0\n7,0,2\n", '"removed_ml" would not be counted'),
        ("time (months),volume_ml\n0,15\n1,20\n", 'no column is named "day" or "date"'),
        ("day,volume\nd,g\n0,15\n7,20\n", 'no column is named "volume_ml"'),
        ("day,fill volume\n0,15\n7,5\n", 'no column is named "volume_ml" or "added_ml"'),
        ("day,volume,total\n0,15,15\n7,5,20\n", 'both "volume" and "total"'),
    ],
)
def test_bad_fills_are_refused_by_file_and_row(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"fills\.csv.*{message}"):
        read(tmp_path, text, skin.Rectangle(width_mm=30, length_mm=60))
