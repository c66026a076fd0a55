import time
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest

import tissuecast as tc
from tissuecast.running import logs

DESIGN = pd.DataFrame({"a": [1.0, 2.0, 3.0]})
DOUBLE = "echo y > result.csv; awk '{print $1 * 2}' job.dat >> result.csv"


class Bench:
    """A folder with a solver, which is a shell script, and a store."""

    def __init__(self, folder):
        self.folder, self.store, self.tally = folder, folder / "store", folder / "tally"
        self.tally.touch()

    def program(self, script="", extract=DOUBLE, **options):
        start = f"echo {{{{ a }}}} >> '{self.tally}'; echo {{{{ a }}}} > job.dat"
        (self.folder / "job.sh").write_text(f"{start}\n{script}\necho Job finished\n")
        (self.folder / "read.sh").write_text(extract)
        defaults = {
            "folder": self.folder,
            "templates": ["job.sh"],
            "solve": [["sh", "job.sh"]],
            "success": "Job finished",
            "extract": [["sh", "read.sh"]],
            "outputs": "result.csv",
            "retry_wait": 0,
        }
        return tc.Program(**{**defaults, **options})

    def run(self, program, design=DESIGN, **options):
        return tc.run(program, design, **{"store": self.store, "workers": 1, **options})

    @property
    def solves(self):
        return len(self.tally.read_text().split())


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "my study").mkdir()
    return Bench(tmp_path / "my study")


def test_a_program_runs_with_or_without_a_store(bench):
    assert list(bench.run(bench.program()).outputs["y"]) == [2, 4, 6]
    assert list(bench.run(bench.program(), store=None).outputs["y"]) == [2, 4, 6]


def test_a_changed_extraction_time_out_or_core_count_reuses_the_solves(bench):
    first = bench.run(bench.program("sleep 0.05", copy=["read.sh"]))
    tripled = DOUBLE.replace("* 2", "* 3")
    again = bench.run(bench.program("sleep 0.05", tripled, copy=["read.sh"], timeout=9, cores=2))
    assert list(again.outputs["y"]) == [3, 6, 9]
    assert bench.solves == 3
    assert min(first.seconds.min(), again.seconds.min()) >= 0.05  # Both count the solve.


def test_a_mistyped_success_text_or_a_broken_extraction_costs_no_solve(bench):
    assert 'lacks "Done"' in bench.run(bench.program(success="Done")).failures["reason"][0]
    assert "in extract" in bench.run(bench.program(extract="exit 1")).failures["reason"][0]
    assert len(bench.run(bench.program(success=None, success_pattern="Job f.n"))) == 3
    assert bench.solves == 3


def test_an_earlier_table_never_passes_for_a_new_extractions(bench):
    bench.run(bench.program())
    runs = bench.run(bench.program(extract="true"))
    assert all("result.csv was not written" in reason for reason in runs.failures["reason"])


@pytest.mark.parametrize("change", ["template", "copy", "constant", "environment"])
def test_a_changed_solve_is_refused(bench, change):
    def program(changed):
        (bench.folder / "mesh.inp").write_text(str(changed == "copy"))
        return bench.program(
            f"# {changed == 'template'}",
            copy=["mesh.inp"],
            constants={"n": changed == "constant"},
            environment={"MESH": str(changed == "environment"), "LM_LICENSE_FILE": str(changed)},
        )

    bench.run(program(None))
    bench.run(program("only the licence server"))
    with pytest.raises(tc.InputError, match="simulator has changed"):
        bench.run(program(change))
    assert bench.solves == 3


def test_a_failed_run_keeps_its_log_and_is_retried_on_request(bench):
    fixed = bench.folder / "fixed"
    script = f"[ {{{{ a }}}} = 2 ] && [ ! -e '{fixed}' ] && echo '*ERROR: diverged' && exit 201"
    reason = bench.run(bench.program(script)).failures["reason"][1]
    assert reason.startswith('sh exited with status 201; the log says "*ERROR: diverged"')
    assert "diverged" in (bench.store / reason.split("[")[1].rstrip("]")).read_text()
    fixed.touch()
    assert len(bench.run(bench.program(script))) == 2
    assert len(bench.run(bench.program(script), retry_failed=True)) == 3
    assert bench.solves == 4


@pytest.mark.parametrize(
    "trouble", ["echo 'License checkout failed'; exit 0", "kill -9 $$", "echo 'queue busy'; exit 1"]
)
def test_a_refused_or_killed_job_is_retried_and_blames_no_input(bench, trouble):
    script = f"if [ $(wc -l < '{bench.tally}') -le 4 ]; then {trouble}; fi"
    program = bench.program(script, retry_on=["queue busy"])
    assert list(bench.run(program, DESIGN[:1]).failures["transient"]) == [True]
    assert bench.solves == 3
    assert list(bench.run(program, DESIGN[:1]).outputs["y"]) == [2]


def test_a_licence_that_was_granted_is_no_refusal(tmp_path):
    log = tmp_path / "log"
    log.write_text(
        "Abaqus License Manager checked out the following licenses:\n"
        "<45 out of 50 licenses remain available>.\n"
        "Abaqus/Analysis exited with errors\n"
    )
    assert logs.refusal(log, ()) is None


def test_a_time_out_ends_the_whole_group_and_a_longer_one_tries_again(bench):
    pid, quick = bench.folder / "pid", bench.folder / "quick"
    script = f"[ -e '{quick}' ] || {{ (trap '' TERM; exec sleep 60) & echo $! > '{pid}'; wait; }}"
    program = bench.program(script, timeout=0.5)
    assert "timed out after 0.5 s" in bench.run(program, DESIGN[:1]).failures["reason"][0]
    assert has_ended(int(pid.read_text()))
    quick.touch()
    assert len(bench.run(program, DESIGN[:1])) == 0
    assert len(bench.run(replace(program, timeout=30), DESIGN[:1])) == 1


def has_ended(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_solver_that_fills_the_disk_stops_the_study_and_blames_no_input(bench):
    with pytest.raises(tc.InputError, match="Free some space"):
        bench.run(bench.program("echo 'write: No space left on device'"))
    assert not list(bench.store.rglob("*.npz"))


def test_environment_cores_and_commands_without_a_shell(bench):
    (bench.folder / "tell.sh").write_text(
        'echo "$1" > said; echo "a,b\n$OMP_NUM_THREADS,$K" > r.csv'
    )
    solve = [["sh", "tell.sh", "$K; {{ a }} {{ cores }}"]]
    options = {"solve": solve, "outputs": "r.csv", "cores": 3, "environment": {"K": "7"}}
    outputs = bench.run(tc.Program(folder=bench.folder, **options), DESIGN[:1]).outputs
    assert (outputs["a"], outputs["b"]) == (3, 7)
    assert next(bench.store.rglob("said")).read_text() == "$K; 1 3\n"


@pytest.mark.parametrize("limit", [{"at_once": 1}, {"cores": 2}])
def test_runs_do_not_overlap_under_a_cap(bench, limit):
    lock = bench.folder / "lock"
    program = bench.program(f"mkdir '{lock}' || exit 1; sleep 0.1; rmdir '{lock}'", **limit)
    assert len(bench.run(program, workers=2)) == 3


def test_keep_removes_the_other_files_and_says_so_when_they_are_missed(bench):
    bench.run(bench.program("touch big.frd small.sta", keep=["*.sta"]))
    assert {path.suffix for path in bench.store.glob("solves/*/*/*")} == {
        *(".sta", ".csv", ".log", ".json")
    }
    changed = bench.program("touch big.frd small.sta", f"set -e; {DOUBLE}", keep=["*.sta"])
    assert "keep has removed" in bench.run(changed).failures["reason"][0]
    assert list(bench.run(changed, retry_failed=True).outputs["y"]) == [2, 4, 6]


def test_numbers_fit_a_field_of_twenty_characters_and_other_bytes_pass_unchanged(bench):
    (bench.folder / "deck").write_bytes(b"** \xb5m ${#x}\n{{ a }}\n{{ 2 * a }}\n")
    bench.run(bench.program(templates=["job.sh", "deck"]), pd.DataFrame({"a": [-1e-100 / 3]}))
    comment, *numbers = next(bench.store.glob("solves/*/*/deck")).read_bytes().splitlines()
    assert comment == b"** \xb5m ${#x}"
    np.testing.assert_allclose([float(n[:20]) for n in numbers], [-1e-100 / 3, -2e-100 / 3])


def test_a_table_of_several_rows_is_curves_over_its_first_column(bench):
    extract = "printf 'time,u\\n0,0\\n1,5\\n1,5\\n%s,9\\n' $(cat job.dat) > result.csv"
    runs = bench.run(bench.program(extract=extract), DESIGN[1:], times=[0.5, 2.5])
    np.testing.assert_allclose(runs.outputs["u"], [[2.5, 8]])
    assert "ends early" in runs.failures["reason"][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"script": "echo {{ b }}"}, r"job.sh, line 2: b is neither"),
        ({"script": "echo {{ a"}, r"job.sh, line 3"),
        ({"templates": []}, "No template or command uses an input"),
        ({"templates": ["absent.inp"]}, "absent.inp, which is not a file"),
        ({"copy": ["."]}, "does not hold the study itself"),
        ({"solve": [["no-such-solver -i job"]]}, "cannot be started"),
        ({"solve": ["ccx", "-i"]}, "list of words"),
        ({"outputs": "../result.csv"}, "in the run's folder"),
        ({"success_pattern": "("}, "no regular expression"),
        ({"success_pattern": "a{99999999999}"}, "no regular expression"),
        ({"script": "{{" + "(" * 1000}, "too long"),
    ],
)
def test_a_faulty_program_is_refused(bench, options, message):
    with pytest.raises(tc.InputError, match=message):
        bench.run(bench.program(**options))


def test_a_stopped_solver_may_hand_back_its_licence_and_its_run_is_made_again(bench):
    started, returned = bench.folder / "started", bench.folder / "returned"
    program = bench.program(
        f"trap \"sleep 0.1; touch '{returned}'; exit 1\" TERM; "
        f"[ -e '{started}' ] || {{ touch '{started}'; sleep 60 & wait; }}",
        retries=0,
    )

    def interrupt(*_):
        if started.exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench.run(program, DESIGN[:1], workers=2, progress=interrupt)
    assert returned.exists()
    assert len(bench.run(program, DESIGN[:1])) == 1
