"""The paper's two patients, and what the skin studies share."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from tissuecast import skin
from tissuecast.running.fingerprints import digest, file_digest
from tissuecast.skin import expansion, model

RATIOS = ["stretch_max", "stretch_avg", "growth_max", "growth_avg"]


def stored(*folders):
    """The arguments of `run` that keep runs for as long as the mechanics stay the same."""
    sources = sorted(Path(model.__file__).parent.glob("*.py"))
    version = digest([file_digest(source) for source in sources])
    return {"store": Path("build/validation/skin", version, *folders), "version": version}


def patient(number):
    return skin.read_case(files("tissuecast") / "examples" / f"patient-{number}.toml")


def expansions(prior):
    """The simulator of each of the six protocols, by name."""
    return expansion.expansions(patient(1), prior) | expansion.expansions(patient(2), prior)


def relative_l2(predicted, truth):
    return float(np.linalg.norm(predicted - truth) / np.linalg.norm(truth))
