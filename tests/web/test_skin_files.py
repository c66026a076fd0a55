"""Opening, typing and saving a case, through the server."""

import io
import tomllib
from dataclasses import fields
from importlib.resources import files

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import skin
from tissuecast.skin.case import OWN_PARAMETERS, PARAMETERS
from tissuecast.skin.case_file import parse_case
from tissuecast.web.forms import NEEDED, Form
from tissuecast.web.forms import typed as as_typed
from tissuecast.web.skin_fields import FIELDS

FULL = """# Seen in clinic.
name = "A # B"  # not her real name
age_years = 2.5

[skin]
shear_modulus_mpa = [0.125, 0.9]
growth_rate_per_hour = 0.00001
critical_stretch = 1.125
margin_mm = [10, 12]
thickness_mm = 2
poisson = 0.45
retraction = 0
empty_height_mm = 2
wall_n_per_mm = 1

[[expander]]
name = 'crown "#1"'
site = "scalp"
shape = "crescent"
width_mm = 50
length_mm = 130
area_cm2 = 48.96
nominal_ml = 200
projection_mm = 40
expanded_before = true
start_date = 2027-03-04
days = [0, 7.5]
volumes_ml = [20, 100.125]
margin_mm = 14
thickness_mm = [1.5, 2.5]
empty_height_mm = 3
wall_n_per_mm = 0.5

[[expander]]
name = "neck"
diameter_mm = 40
days = [0, 7]
volumes_ml = [10, 20]
[[expander.visits]]
day = 7
marks_mm = 50
tape_mm = 60
error_mm = 1
direction = "along"
height_mm = 20
stretch = 1.5
stretch_error = 0.2
elastic_stretch = 1.175
elastic_stretch_error = 0.01
shear_modulus_mpa = 0.4
shear_modulus_error_mpa = 0.1
gain_cm2 = 2
gain_error_cm2 = 0.5
before_fill = true

[[expander]]
name = "spare"
diameter_mm = 30
days = [0]
volumes_ml = [5]

[[defect]]
area_cm2 = [2, 3]
width_mm = [10, 12]
expanders = ["neck"]

[[defect]]
area_cm2 = 9
expanders = ['crown "#1"']
"""


def opened(client, contents):
    return client.result("skin/open", files=client.files(contents))["fields"]


def saved(client, typed):
    return parse_case(client.result("skin/save", **typed)["text"])


def test_the_full_case_has_every_key():
    document = tomllib.loads(FULL)
    assert set(document["skin"]) == set(PARAMETERS)
    assert set(OWN_PARAMETERS) <= set(document["expander"][0])
    assert set(document["expander"][1]["visits"][0]) == {each.name for each in fields(skin.Visit)}


def test_nothing_in_a_case_file_is_lost_on_a_round_trip(client):
    typed = opened(client, {"full.toml": FULL})
    text = client.result("skin/save", **typed)["text"]
    assert parse_case(text) == parse_case(FULL)
    assert "start_date = 2027-03-04" in text
    assert typed["notes"] == 'Seen in clinic.\nname = "A # B": not her real name'
    assert opened(client, {"again.toml": text}) == typed


def test_the_form_has_a_field_for_all_that_a_case_holds(client):
    def names(values):
        for name, value in values.items():
            yield name
            for inner in value if isinstance(value, list) else [value]:
                yield from names(inner) if isinstance(inner, dict) else ()

    page = client.request("GET", "/")[1]
    for name in names(opened(client, {"full.toml": FULL})):
        assert any(f'data-{kind}="{name}"' in page for kind in ("field", "list", "part")), name


def test_a_case_opens_together_with_the_tables_that_it_names(client):
    examples = files("tissuecast") / "examples"
    chosen = {each.name: each.read_bytes() for each in examples.iterdir() if ".csv" in each.name}
    chosen["patient-1.toml"] = (examples / "patient-1.toml").read_bytes()
    assert saved(client, opened(client, chosen)) == skin.read_case(examples / "patient-1.toml")
    del chosen["forehead.csv"]
    assert 'lacks "forehead.csv".' in client.ask("skin/open", files=client.files(chosen))["failure"]


def test_tables_that_come_with_a_case_are_read_as_from_its_folder(client, tmp_path):
    contents = {
        "a.toml": '[[expander]]\ndiameter_mm = 40\nfills = "log.csv"\nvisits = "log.csv"\n'
        "[[expander]]\ndiameter_mm = 50\ndays = [0]\nvolumes_ml = [9]\n[[defect]]\narea_cm2 = 2",
        "log.csv": "date;volume_ml;gain_cm2\n2027-03-01;10;\n2027-03-15;20,5;1,5\n",
    }
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    case = saved(client, opened(client, contents))
    assert case == skin.read_case(tmp_path / "a.toml")
    assert case.defects[0].expanders == ("expander 2",)


@pytest.mark.parametrize("text", ["", "name = ", "expander = 3", "[[expander]]\nfills = 3"])
def test_a_broken_case_file_is_named_in_its_message(client, text):
    answer = client.ask("skin/open", files=client.files({"b.toml": text}))
    assert answer["failure"].startswith("b.toml")


def test_notes_cannot_add_keys_to_the_saved_file(client, typed):
    notes = 'one\n[skin]\rpoisson = 0.1\u2028\x00"""'
    assert saved(client, typed | {"notes": notes}) == saved(client, typed)


@pytest.mark.parametrize(
    ("text", "volumes"),
    [
        ("Day\tVolume (mL)\r\n0\t15\r\n14\t20,5\r\n", ["15", "20.5"]),
        ("0\t15\n14\t20.5", ["15", "20.5"]),
        ('"0";"15"\r"14";"20,5"', ["15", "20.5"]),
        ("13/03/2027\t15\n27/03/2027\t20.5\n", ["15", "20.5"]),
        ("Fills\n\nDate\tAdded (cc)\tNote\n1 Mar 2027\t15\t\n15 Mar 2027\t-2\tpale", ["15", "13"]),
    ],
)
def test_pasted_fills_are_read_as_a_file_would_be(client, text, volumes):
    fills = client.result("skin/fills", text=text)["fields"]["fills"]
    assert fills == [{"day": d, "volume_ml": v} for d, v in zip(["0", "14"], volumes, strict=True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\t15\n7\t5\n14\t3", "may be amounts added"),
        ("0\tn/a\n7\t20", 'row 1: volume is "n/a"'),
        ("03/04/2027\t15\n03/05/2027\t20", "ambiguous"),
        ("Month\tVolume\n0\t15\n1\t20", 'no column is named "day"'),
        ("15,5\n20,5", "no table was found"),
    ],
)
def test_a_paste_that_could_be_misread_is_refused(client, text, cause):
    assert cause in client.ask("skin/fills", text=text)["failure"]


def test_a_paste_carries_on_from_the_row_above_only_if_it_starts_later(client):
    above = {"day": "7", "volume_ml": "20"}
    assert client.result("skin/fills", text="14\t25", above=above)["follows"]
    assert not client.result("skin/fills", text="0\t5\n14\t25", above=above)["follows"]
    assert "amounts added" in client.ask("skin/fills", text="14\t5", above=above)["failure"]


def test_one_workbook_gives_the_fills_and_the_visits(client, typed):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Day", "Volume", "Height (mm)"], [0, 15, None], [7, 20, 16]):
        book.active.append(row)
    book.save(file)
    chosen = client.files({"log.xlsx": file.getvalue()})
    expander = typed["expanders"][0] | {"visits": []}
    expander |= client.result("skin/fills", files=chosen)["fields"]
    expander |= client.result("skin/visits", files=chosen, expander=expander)["fields"]
    (placement,) = saved(client, typed | {"expanders": [expander]}).placements
    assert placement.protocol == skin.Protocol([0, 7], [15, 20])
    assert placement.visits == (skin.Visit(7, height_mm=16),)


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("age_years", "400", "Age is 400; expected 0 to 120"),
        ("skin.thickness_mm", "3 to 2", "lower end first"),
        ("skin.thickness_mm", "20", "Thickness of the skin is 20"),
        ("defects.0.area_cm2", "0", "Area is 0"),
        ("expanders.0.width_mm", "3", "millimetres"),
        ("expanders.0.length_mm", "", NEEDED),
        ("expanders.0.start_date", "03/04/2027", "ambiguous"),
        ("expanders.0.fills.2.volume_ml", "2o", 'This is "2o"; expected a number'),
        ("expanders.0.fills.2.volume_ml", "1,200", "ambiguous"),
        ("expanders.0.fills.2.volume_ml", "900", "expected at most"),
        ("expanders.0.fills.2.volume_ml", "-1", "expected 0 or more"),
        ("expanders.0.fills.2.day", "1", "later than the one before"),
        ("expanders.0.visits.0.day", "900", "expected a day of the fills"),
        ("expanders.0.visits.0.marks_mm", "5", "5 cm is 50"),
        ("expanders.0.visits.0.marks_mm", "", NEEDED),
        ("expanders.0.visits.0.gain_cm2", "2", "at removal"),
    ],
)
def test_a_problem_is_tied_to_the_field_that_caused_it(client, typed, path, text, problem):
    typed["expanders"][0]["visits"] = [{"day": "7", "marks_mm": "50", "tape_mm": "55"}]
    *steps, name = path.split(".")
    group = typed
    for step in steps:
        group = group[int(step) if step.isdigit() else step]
    group[name] = text
    problems = client.ask("skin/save", **typed)["problems"]
    assert list(problems) == [path]
    assert problem in problems[path]
    assert "_" not in problems[path]


def test_all_problems_come_at_once_and_empty_rows_are_none(client, typed):
    (first,) = typed["expanders"]
    first["fills"] = [{}, {"day": "x", "volume_ml": "y"}, {"day": " "}]
    typed["expanders"].append(first | {"fills": [{}], "visits": [{}]})
    typed["defects"].append({})
    assert set(client.ask("skin/save", **typed)["problems"]) == {
        *("expanders.0.fills.1.day", "expanders.0.fills.1.volume_ml", "expanders.1.name"),
        *("expanders.1.fills.0.day", "expanders.1.fills.0.volume_ml"),
    }


@pytest.mark.parametrize("text", ["1,5 to 2.5", "1.5-2.5", "1.5 – 2.5 mm", " 1,5mm TO 2,5mm "])
def test_a_range_may_be_typed_in_the_usual_ways(text):
    assert Form({"margin_mm": text}, FIELDS).known("margin_mm") == (1.5, 2.5)


NUMBERS = st.floats(0, 1e9) | st.integers(0, 10**6).map(lambda n: n / 1000)


@settings(max_examples=60)
@given(NUMBERS | st.tuples(NUMBERS, NUMBERS).map(lambda ends: tuple(sorted(ends))))
def test_any_number_or_range_comes_back_from_its_field_unchanged(value):
    assert Form({"poisson": as_typed(value)}, FIELDS).known("poisson") == value
