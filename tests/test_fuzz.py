"""The fuzzer's checks, on the files that it starts from and on those that once broke a parser."""

import pytest

from validation.fuzz_targets import PARSERS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LEVEL = '\n[[level]]\nsolve = [["x", "{{ a }}"]]\noutputs = "y"\nruns = 2'
FOUND = [
    ("study", "times = [-1e308, 1e308]\ninputs.a.uniform = [0, 1]" + LEVEL),
    ("study", "inputs.a.normal = { mean = 1, sd = 1e-320, within = [0, 3] }" + LEVEL),
    ("study", "inputs.a.lognormal = { median = 1, sigma = 1e39 }" + LEVEL),
    ("table", "day,added_ml\n0,1e308\n1,1e308"),
    ("table", "start,end,power (kW)\n0,1,1e308"),
    ("table", "\u200b \u200b,\u200b \u200b\n1,2"),
    ("text", "inf,inf,inf\n1,2,3\n1,2,3"),
    ("text", "1e308,-1e308,1e308\n1,2,3\n1,2,3"),
    ("text", "3e38,3e38\n3e38,3e38"),
    ("text", "Time (s) = 1e999\n3,1\n1,2"),
]


@pytest.mark.parametrize("name", PARSERS)
def test_sound_files_cut_short_give_a_result_or_an_input_error(tmp_path, name):
    for seed in PARSERS[name].seeds():
        for share in (1, 0.9, 0.5, 0.1):
            PARSERS[name].read(seed[: int(share * len(seed))], tmp_path)


@pytest.mark.parametrize(("name", "text"), FOUND)
def test_a_file_that_broke_a_parser_gives_a_result_or_an_input_error(tmp_path, name, text):
    PARSERS[name].read(text.encode(), tmp_path)
