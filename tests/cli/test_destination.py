import signal
from pathlib import Path

import pytest

from tissuecast import InputError
from tissuecast.cli.destination import Destination

NAMES = ["report.html", "fields"]


def write(destination, text, fail=False):
    with destination.writing() as folder:
        (folder / "report.html").write_text(text)
        (folder / "fields").mkdir()
        (folder / "fields" / "a.vtu").write_text(text)
        if fail:
            raise KeyboardInterrupt


def contents(folder):
    paths = sorted(path for path in folder.rglob("*") if path.name != ".tissuecast.json")
    return {path.name: path.read_text() for path in paths if path.is_file()}


def test_the_same_study_replaces_its_own_results_and_nothing_else(tmp_path):
    write(Destination.claim(tmp_path, study=1, names=NAMES), "first")
    (tmp_path / "fields" / "notes.txt").write_text("mine")
    write(Destination.claim(tmp_path, study=1, names=NAMES), "second")
    assert contents(tmp_path) == {"a.vtu": "second", "notes.txt": "mine", "report.html": "second"}


def test_another_study_is_refused_before_its_work_and_after(tmp_path):
    slower = Destination.claim(tmp_path, study=2, names=NAMES)
    write(Destination.claim(tmp_path, study=1, names=NAMES), "first")
    with pytest.raises(InputError, match=r"already holds report\.html, fields"):
        Destination.claim(tmp_path, study=2, names=NAMES)
    with pytest.raises(InputError, match="already holds"):
        write(slower, "second")
    assert set(contents(tmp_path).values()) == {"first"}


def test_a_users_own_file_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        Destination.claim(tmp_path, study=1, names=NAMES)
    with pytest.raises(InputError, match="not a folder"):
        Destination.claim(tmp_path / "report.html" / "deeper", study=1, names=NAMES)


def test_an_interrupted_write_leaves_the_earlier_results_whole(tmp_path):
    destination = Destination.claim(tmp_path, study=1, names=NAMES)
    write(destination, "first")
    with pytest.raises(KeyboardInterrupt):
        write(destination, "second", fail=True)
    assert contents(tmp_path) == {"a.vtu": "first", "report.html": "first"}


def test_an_interrupted_first_write_leaves_no_folder_of_its_own(tmp_path):
    (tmp_path / "mine").mkdir()
    destination = Destination.claim(tmp_path / "mine" / "a" / "b", study=1, names=NAMES)
    with pytest.raises(KeyboardInterrupt):
        write(destination, "first", fail=True)
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_a_default_folder_steps_aside_for_other_studies(tmp_path):
    chosen = []
    for study in (1, 2, 1, 3, 2):
        destination = Destination.first_free(tmp_path / "out", study=study, names=NAMES)
        write(destination, "text")
        chosen.append(destination.folder.name)
    assert chosen == ["out", "out-2", "out", "out-3", "out-2"]


def test_ctrl_c_between_two_renames_leaves_no_mixture_of_results(tmp_path, monkeypatch):
    destination, rename = Destination.claim(tmp_path, study=1, names=NAMES), Path.replace
    write(destination, "first")
    monkeypatch.setattr(
        Path, "replace", lambda *paths: (rename(*paths), signal.raise_signal(signal.SIGINT))
    )
    with pytest.raises(KeyboardInterrupt):
        write(destination, "second")
    assert contents(tmp_path) == {"a.vtu": "second", "report.html": "second"}
