"""The commands and Python programs of the 0.2.0 manual still run."""

import json
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import COMMAND, COMMAND_TIMEOUT_SECONDS, CORRECT_SUBMISSION, SUBMISSIONS, run_grader
lazy from distributed import LocalCluster

MANUAL_FILE = Path(__file__).parent / "release-0.2.0/manual.toml"
MANUAL = tomllib.loads(MANUAL_FILE.read_text(encoding="utf-8"))
COMMANDS, PROGRAMS = MANUAL["commands"], MANUAL["programs"]
# The solution that stands for the learner's work, by the name that the manual gives it.
SOLUTIONS = {
    ".": CORRECT_SUBMISSION,
    "submission.py": CORRECT_SUBMISSION,
    "ex4.py": CORRECT_SUBMISSION,
    "deep.py": SUBMISSIONS / "deep/vectorised.py",
    "bp.py": SUBMISSIONS / "squared_error/vectorised.py",
}


def prepare_command(command, checkout):
    """Create the files that `command` reads. Return its arguments and its working directory."""
    _, *arguments = command.split()
    subcommand, input_name = arguments[0], "".join(arguments[1:2])
    if input_name.startswith("submissions/"):
        return arguments, checkout
    directory = checkout.with_name("work")
    directory.mkdir()
    if subcommand == "batch":
        shutil.make_archive(directory / "submissions", "zip", SUBMISSIONS / "wrong")
        sheet = "Student,ID,Section,ex4 (1)\nPoints Possible,,,100\nbias_penalised,7,A,\n"
        (directory / "exported.csv").write_text(sheet, encoding="utf-8")
    elif subcommand != "init" and input_name in SOLUTIONS:
        shutil.copy(SOLUTIONS[input_name], directory / input_name)
    return arguments, directory


def run_python(*arguments, cwd):
    result = subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        timeout=COMMAND_TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def is_extension(command, base_command):
    """Return whether `command` is `base_command` with more options, and the same exit status."""
    has_same_status = COMMANDS[command]["exit_status"] == COMMANDS[base_command]["exit_status"]
    return has_same_status and command.startswith(f"{base_command} --")


@pytest.mark.parametrize(
    "command", [base for base in COMMANDS if not any(is_extension(item, base) for item in COMMANDS)]
)
def test_command_keeps_its_exit_status_and_output(command, checkout):
    """One run also meets the expectations for the commands that it extends."""
    arguments, directory = prepare_command(command, checkout)
    result = run_grader(*arguments, cwd=directory)
    assert result.returncode == COMMANDS[command]["exit_status"], result.stderr
    base_commands = [base for base in COMMANDS if is_extension(command, base)]
    for expected in map(COMMANDS.get, [command, *base_commands]):
        if "writes" in expected:
            assert (directory / expected["writes"]).stat().st_size > 0
        else:
            assert expected["prints"] in result.stdout


def test_watch_command_grades_and_stops_on_interrupt(checkout):
    arguments, directory = prepare_command(MANUAL["watch_command"], checkout)
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, encoding="utf-8", cwd=directory
    ) as process:
        try:
            score_line = next(line for line in process.stdout if "Score" in line)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=COMMAND_TIMEOUT_SECONDS)
        finally:
            process.kill()
    assert "100/100" in score_line


def test_cluster_command_grades_on_a_scheduler(checkout):
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        address = cluster.scheduler_address
        command = MANUAL["cluster_command"].replace("tcp://SCHEDULER:8786", address)
        arguments, directory = prepare_command(command, checkout)
        result = run_grader(*arguments, cwd=directory)
    assert result.returncode == 0, result.stderr
    assert "bias_penalised,85," in (directory / "results/grades.csv").read_text(encoding="utf-8")


def test_pytest_command_runs_a_test_for_each_part(checkout):
    command = MANUAL["pytest_command"].replace("SUBMISSION", "submissions/vectorised.py")
    assert "5 passed" in run_python("-m", *command.split(), cwd=checkout)


@pytest.mark.parametrize(
    "names",
    [["grade"], ["check_gradient", "check_gradient_blocks", "assert_gradient"]],
    ids=["grade", "gradient checker"],
)
def test_program_prints_the_values_in_its_comments(names, checkout):
    program = "".join(PROGRAMS[name] for name in names)
    expected_lines = re.findall(r"(?m)^# (.*)", program)
    assert run_python("-c", program, cwd=checkout).splitlines() == expected_lines


@pytest.mark.parametrize(("name", "score"), [("check", "100/100"), ("grader_object", "35/100")])
def test_notebook_program_prints_a_report(name, score, checkout):
    solution = (checkout / "submissions/vectorised.py").read_text(encoding="utf-8")
    assert score in run_python("-c", solution + PROGRAMS[name], cwd=checkout)


def test_classroom50_autograder_writes_its_result(tmp_path, monkeypatch):
    script = tmp_path / "autograder.py"
    script.write_text(PROGRAMS["classroom50"], encoding="utf-8")
    (tmp_path / "backprop_grader-0-py3-none-any.whl").touch()
    directory = tmp_path / "work"
    directory.mkdir()
    shutil.copy(SUBMISSIONS / "wrong/bias_penalised.py", directory)
    run_process = subprocess.run

    def run_unless_pip(command, **options):
        # The grader is installed already, and a test must not change the environment.
        return None if "pip" in command else run_process(command, cwd=directory, **options)

    monkeypatch.setattr(subprocess, "run", run_unless_pip)
    with pytest.raises(SystemExit) as exit_info:
        runpy.run_path(str(script))
    assert exit_info.value.code == 0
    assert json.loads((directory / "result.json").read_text(encoding="utf-8"))["score"] == 85
