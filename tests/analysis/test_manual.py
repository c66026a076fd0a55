import re
from functools import partial
from pathlib import Path

import pytest

import tissuecast as tc

PAGE = Path(__file__).parents[2] / "docs" / "analysis.md"


def test_the_manuals_examples_run_and_calibration_narrows_the_forecast(monkeypatch):
    for name in ("run", "propagate", "refine"):
        monkeypatch.setattr(tc, name, partial(getattr(tc, name), workers=1))
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    day_28 = names["narrower"].mean["height"].sel(day=28)
    assert float(day_28) == pytest.approx(24, abs=0.5)
    assert (names["narrower"].sd <= names["out"].sd)["height"][1:].all()
    assert names["result"].reached
