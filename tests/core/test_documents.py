import re
from typing import Literal

import pytest
from pydantic import Field, field_validator

from tissuecast import InputError
from tissuecast.core.documents import Section, read_document


class Input(Section):
    low: float
    law: Literal["uniform", "normal"] = "uniform"


class Level(Section):
    name: str
    runs: int = Field(gt=0, default=1)
    costs: list[float] | None = None

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name):
        if name == "all":
            raise ValueError('"all" is reserved.')
        return name


class Study(Section):
    seed: int = 0
    inputs: dict[str, Input] | None = None
    level: list[Level] | None = None


def read(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    return read_document(tmp_path / "study.toml", Study)


def test_the_users_own_names_keep_their_case_and_their_text(tmp_path):
    study = read(tmp_path, '[Inputs.K]\nLOW = 1,5\n[[level]]\nname = "“a” = 1,5 – True"')
    assert (study.inputs, study.level[0].name) == ({"K": Input(low=1.5)}, "“a” = 1,5 – True")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1", ': unknown key "sead". Did you mean "seed"?'),
        ("[inputs.k]\nLo = 1", ', [inputs], [k]: unknown key "Lo". Did you mean "low"?'),
        ("[Inputs.k]\nLow = true", ", [inputs], [k]: low is True; expected a number"),
        ("seed = 1\nSeed = 2", ': unknown key "Seed"'),
        ('[[level]]\nname = "a"\nseed = 1', ', [[level]] 1 ("a"): "seed" is not a key of this'),
        ('[[level]]\nname = "a"\n[[level]]\nruns = 2', ", [[level]] 2: name is missing"),
        ('[inputs.k]\nlow = "1"', ", [inputs], [k]: low is '1'; expected a number"),
        ("[inputs.k]\nlow = nan", ", [inputs], [k]: low is nan; expected a finite number"),
        ('[inputs.k]\nlow = 1\nlaw = "x"', ", [inputs], [k]: law is 'x'; expected 'uniform' or"),
        ('[[level]]\nname = "a"\nruns = 0', ', [[level]] 1 ("a"): runs is 0; expected greater'),
        ('[[level]]\nname = "a"\ncosts = [1, true]', ', [[level]] 1 ("a"): item 2 of costs is'),
        ('[[level]]\nname = "all"', ', [[level]] 1 ("all"), name: "all" is reserved.'),
        ('[level]\nname = "a"', ": level is a table; expected a list in [brackets], or tables"),
        pytest.param(f"seed = 0x{'f' * 5000}", ": seed is too long", id="long number"),
        pytest.param("a" + '."b".c' * 10**5 + " = 1", ": tables or lists are nested", id="key"),
        pytest.param(f"a = {'[' * 30}{']' * 30}", ": tables or lists are nested", id="list"),
        ('[[level]]\nname = "a\\u0000"', ": name holds the character \\u0000"),
        ("seed = 1\nx = 1,500", ": not valid TOML: "),
    ],
)
def test_a_fault_is_named_by_file_and_place(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(f"study.toml{message}")):
        read(tmp_path, text)
