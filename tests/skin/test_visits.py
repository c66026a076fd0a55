import re
from dataclasses import replace
from datetime import date
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import InputError, skin
from tissuecast.core.files import Upload

BOX = skin.Rectangle(width_mm=30, length_mm=60, nominal_ml=38)
FILLS = skin.Protocol([0, 7, 14], [15, 20.5, 23], date(2027, 3, 1))
VISITS = (
    skin.Visit(7, 50, 58.5, 1.5, "along", before_fill=True),
    skin.Visit(14, height_mm=17, elastic_stretch=1.2, elastic_stretch_error=0.01),
)
EXPANDER = """[[expander]]
width_mm = 30
length_mm = 60
"""
INLINE = EXPANDER + "days = [0, 7]\nvolumes_ml = [15, 20]\n"


def read(text):
    return skin.read_visits(Upload("visits.csv", text.encode()), BOX, FILLS)


@pytest.mark.parametrize(
    "text",
    [
        "day,marks_mm,tape_mm,error_mm,direction,before_fill,height_mm,elastic_stretch,"
        "elastic_stretch_error\n7,50,58.5,1.5,along,yes,,,\n14,,,,,,17,1.2,0.01\n",
        "\ufeffClinic record\n\nDate;Volume (ml);Marks (mm);Tape (mm);Error (mm);Direction;When;"
        "Dome height (mm);Elastic stretch;Elastic stretch error;Notes\n"
        "01.03.2027;15;;;;;;;;;theatre\n08.03.2027;20,5;50;58,5 mm;1,5;Along;Before;;;;\n"
        "15.03.2027;23;;n/a;;;after;17;1,2;0,01;\n",
    ],
)
def test_a_table_gives_its_visits_however_it_was_saved(text):
    assert read(text) == VISITS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,marks_mm,tape (ft)\n7,50,6.6\n", 'the column "tape (ft)" would not be used'),
        ("day,marks_mm,tape_mm\n7,50,60\n9,5,6.6\n", "row 3: marks_mm is 5; expected"),
        ("day,tape_mm\n7,60\n", "row 2: marks_mm is missing"),
        ("day,height_mm\n21,17\n", "row 2: there is a measurement on day 21"),
        ("day,gain_cm2\n7,3\n", "the fills go on to day 14"),
        ("day,height_mm,before_fill\n7,17,maybe\n", "expected yes or no"),
        ("day,weight\n7,17\n", "no column holds a measurement"),
        ("month,height_mm\n1,17\n", 'no column is named "day" or "date"'),
    ],
)
def test_a_bad_table_is_refused_by_its_place(text, message):
    with pytest.raises(InputError, match=rf"visits\.csv.*{re.escape(message)}"):
        read(text)


def test_dates_count_from_the_first_fill_and_need_one(tmp_path):
    (tmp_path / "log.csv").write_text("date,added_ml,height_mm\n2027-03-01,15,\n2027-03-10,3,14\n")
    (tmp_path / "case.toml").write_text(EXPANDER + 'fills = "log.csv"\nvisits = "log.csv"')
    assert skin.read_case(tmp_path / "case.toml").placements[0].visits == (
        skin.Visit(9, height_mm=14),
    )
    dated = INLINE + "visits = [{ date = 2027-03-04, height_mm = 14 }]\n"
    assert skin.parse_case(dated + "start_date = 2027-03-01").placements[0].visits[0].day == 3
    with pytest.raises(InputError, match="is a date, but the fills are by day"):
        skin.parse_case(dated)


@settings(max_examples=25)
@given(st.text(min_size=1, max_size=20).filter(str.strip), st.floats(1e-3, 100))
def test_a_case_comes_back_from_its_text(name, area):
    placement = skin.Placement(name, None, BOX, FILLS, {"margin_mm": (10, 12)}, True, VISITS)
    case = skin.Case(name, 0, {"poisson": 0}, (placement,), (skin.Defect(area, (8, 9.5)),))
    again = skin.parse_case(skin.case_text(case))
    assert again == case
    assert again.placements[0].protocol.start == FILLS.start


def test_an_example_with_its_tables_becomes_one_text():
    case = skin.read_case(files("tissuecast") / "examples/patient-1.toml")
    assert skin.parse_case(skin.case_text(case)) == case
    assert "days = [0, 7, 14," in skin.case_text(case)


@pytest.mark.parametrize("key", ["fills", "visits"])
def test_a_case_in_text_opens_no_file(tmp_path, key):
    (tmp_path / "log.csv").write_text("day,volume_ml,height_mm\n0,15,12\n7,20,15\n")
    text = f"{EXPANDER if key == 'fills' else INLINE}{key} = '{tmp_path / 'log.csv'}'"
    with pytest.raises(InputError, match="in other files, and lacks"):
        skin.parse_case(text)


def test_the_skin_of_a_removed_expander_covers_only_a_defect_that_names_it():
    now = skin.Placement("now", None, BOX, FILLS)
    earlier = replace(now, name="earlier", visits=(skin.Visit(14, gain_cm2=2),))
    for named, counted in (((), ("now",)), (("earlier", "now"),) * 2):
        case = skin.Case("x", placements=(earlier, now), defects=(skin.Defect(3, None, named),))
        assert skin.parse_case(skin.case_text(case)).defects[0].expanders == counted
