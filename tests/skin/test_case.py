import re
from importlib.resources import files
from pathlib import Path

import pytest

from tissuecast import InputError, skin

BOX = skin.Rectangle(width_mm=50, length_mm=100)
EXPANDER = """
[[expander]]
name = "cheek"
width_mm = 30
length_mm = 60
days = [0, 7]
volumes_ml = [15, 20]
"""
TWO = EXPANDER + EXPANDER.replace("cheek", "neck")


def read(tmp_path, text):
    (tmp_path / "case.toml").write_text(text, encoding="utf-8")
    return skin.read_case(tmp_path / "case.toml")


def test_the_examples_end_at_the_published_volumes():
    one, two = (skin.read_case(files("tissuecast") / f"examples/patient-{n}.toml") for n in (1, 2))
    ends = {
        each.name: (each.protocol.days[-1], each.protocol.volumes_ml[-1], each.expander.base_cm2)
        for each in one.placements + two.placements
    }
    assert ends == {
        "lower face": (77, 38, 18),
        "anterior face": (105, 38, 18),
        "forehead": (105, 33, 18),
        "posterior scalp": (105, 221, 72),
        "anterior scalp": (105, 243, 48.96),
        "clavicle": (91, 133, 50),
    }
    assert one.defects == (skin.Defect((93.7, 114.6), None, tuple(ends)[:5]),)
    assert one.outside_evidence == two.outside_evidence == ()


def test_a_file_gives_the_case_that_python_would(tmp_path):
    text = f"""age_years = 2
[skin]
thickness_mm = [1.5, 2.5]
poisson = [0.4, 0.4]
{EXPANDER}
margin_mm = [10, 12]
empty_height_mm = 2
nominal_ml = 35
visits = [{{ day = 7, marks_mm = 50, tape_mm = 66, error_mm = 2 }}]
[[defect]]
area_cm2 = 4
width_mm = [10, 12]
"""
    placement = skin.Placement(
        "cheek",
        None,
        skin.Rectangle(width_mm=30, length_mm=60, nominal_ml=35),
        skin.Protocol([0, 7], [15, 20]),
        fixed={"margin_mm": (10, 12), "empty_height_mm": 2},
        visits=(skin.Visit(7, 50, 66, 2),),
    )
    known = {"thickness_mm": (1.5, 2.5), "poisson": 0.4}
    case = read(tmp_path, text)
    assert case == skin.Case("case", 2, known, (placement,), (skin.Defect(4, (10, 12)),))
    assert case.defects[0].expanders == ("cheek",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPANDER.replace("width", "widht"), '("cheek"): unknown key "widht_mm". Did you mean'),
        (EXPANDER.replace("= 30", "= 3"), '("cheek"): width_mm is 3; expected a number from 15'),
        (EXPANDER.replace("20]", "200]"), '("cheek"): visit 2: the volume is 200 ml'),
        (EXPANDER + 'shape = "crescent"', "area_cm2 is missing"),
        (EXPANDER + 'shape = "round"', "width_mm is not a size of this shape"),
        (EXPANDER + 'fills = "x.csv"', "expected the fills once"),
        (EXPANDER + "margin_mm = [20, 10]", "margin_mm is [20, 10]; expected a number"),
        (EXPANDER + "poisson = 0.3", 'unknown key "poisson"'),
        (EXPANDER + "visits = [{day = 7, tape_mm = 66}]", "[[visits]] 1: marks_mm is missing"),
        (EXPANDER + "visits = [{day=9, marks_mm=50, tape_mm=66, error_mm=2}]", "on day 9"),
        (EXPANDER + "[skin]\nshear_modulus_mpa = [100, 500]", "[skin]: shear_modulus_mpa is 100"),
        (EXPANDER + "[[defect]]\narea_cm2 = -4", "[[defect]] 1: area_cm2 is -4"),
        (EXPANDER + '[[defect]]\narea_cm2 = 4\nexpanders = ["chek"]', 'the expander "chek"'),
        (TWO + "[[defect]]\narea_cm2 = 4\n" * 2, "for defect 1 and again for defect 2"),
        (EXPANDER * 2, 'Two expanders are named "cheek"'),
        ("", "The case has 0 expanders"),
    ],
)
def test_a_bad_case_is_refused_by_file_and_place(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"case\.toml.*{re.escape(message)}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("age", "name", "site", "before", "volume", "reason"),
    [
        (17.9, "a", "Forehead", False, 250, None),
        (None, "a", None, False, 250, None),
        (18, "a", "scalp", False, 100, "an adult"),
        (5, "a", "back of the Left Forearm", False, 100, "a limb"),
        (5, "left thigh", None, False, 100, "a limb"),
        (5, "a", "Oberschenkel", False, 100, "may be a limb"),
        (5, "a", "chin", True, 100, "skin expanded before"),
        (5, "a", "back", False, 251, "a volume over 250 ml"),
    ],
)
def test_who_is_outside_the_evidence(age, name, site, before, volume, reason):
    protocol = skin.Protocol([0, 7, 14], [50, volume, 90])
    placement = skin.Placement(name, site, BOX, protocol, expanded_before=before)
    reasons = skin.Case("x", age, placements=(placement,)).outside_evidence
    assert [reason in each for each in reasons] == ([True] if reason else [])


def test_the_files_shown_in_the_manual_are_read(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/skin-files.md").read_text(encoding="utf-8")
    *fills, case, visits, table = re.findall(r"```(?:csv|toml)\n(.*?)```", manual, re.DOTALL)
    for text, volumes in zip(fills, [(15, 20, 23, 23), (15, 20.5, 18.5, 18.5)], strict=True):
        (tmp_path / "lower-face.csv").write_text(text)
        assert read(tmp_path, case).placements[0].protocol.volumes_ml == volumes
    (tmp_path / "both.csv").write_text(table)
    expander = "[[expander]]\nwidth_mm = 30\nlength_mm = 60\n"
    for keys in (
        f"days = [0, 49]\nvolumes_ml = [15, 30]\n{visits}",
        'fills = "both.csv"\nvisits = "both.csv"',
    ):
        assert len(read(tmp_path, expander + keys).placements[0].visits) == 2
