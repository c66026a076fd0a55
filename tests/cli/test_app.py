import json
import subprocess
import sys

import numpy as np
import pytest

from tissuecast import RunFailed
from tissuecast.cli import examples, main
from tissuecast.cli.printing import print_table, to_json
from tissuecast.cli.progress import show_progress


def test_help_imports_no_numerics():
    command = [sys.executable, "-X", "importtime", "-m", "tissuecast", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples" in done.stdout
    assert " numpy\n" not in done.stderr


def test_a_usage_error_exits_2_with_one_line(capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["examples", "here", "--colour"])
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "--colour" in err


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (RunFailed("No balance."), 1, "Error: No balance.\n"),
        (KeyboardInterrupt, 130, "Interrupted.\n"),
    ],
)
def test_failure_and_interruption_end_in_one_line(monkeypatch, capsys, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(examples, "_shipped", fail)
    with pytest.raises(SystemExit, match=rf"^{status}$"):
        main(["examples", "here"])
    assert capsys.readouterr() == ("", message)


def test_examples_never_replace_a_changed_file(tmp_path, capsys):
    main(["examples", str(tmp_path)])
    (tmp_path / "lower-face.csv").write_text("mine")
    (tmp_path / "forehead.csv").unlink()
    capsys.readouterr()
    main(["examples", str(tmp_path), "--json"])
    assert json.loads(capsys.readouterr().out)["kept"] == ["lower-face.csv"]
    assert (tmp_path / "lower-face.csv").read_text() == "mine"
    assert (tmp_path / "forehead.csv").read_text().startswith("day,volume_ml")


def test_users_text_is_printed_as_text(capsys):
    print_table(["[red]name", "x"], [["[/bold] :smile: \x1b[2J", "1"]])
    out = capsys.readouterr().out
    assert "[red]name" in out
    assert "[/bold] :smile:  [2J" in out


def test_json_is_strict():
    result = {"a": np.array([1.5, np.nan]), "b": np.int64(2), "c": float("inf")}
    assert json.loads(to_json(result)) == {"a": [1.5, None], "b": 2, "c": None}


def test_progress_in_a_log_is_a_few_plain_lines(capsys):
    with show_progress() as progress:
        for done in [*range(1001), 1000]:
            progress("Runs", done, 1000)
    assert capsys.readouterr() == ("", "Runs: 0 of 1000\nRuns: 1000 of 1000\n")


def test_with_no_folder_for_compiled_models_the_message_names_the_remedy(monkeypatch, capsys):
    from numba.core import caching

    from tissuecast.core.kernel import kernel

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    monkeypatch.setattr(examples, "_shipped", lambda *_: kernel(refuse))
    with pytest.raises(SystemExit, match=r"^1$"):
        main(["examples", "here"])
    assert "Set NUMBA_CACHE_DIR" in capsys.readouterr().err
