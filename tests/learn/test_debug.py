"""`grader debug`, with the debugger's commands on standard input."""

import shlex
import shutil
import subprocess
import sys

from support import (
    COMMAND,
    COMMAND_TIMEOUT_SECONDS,
    CORRECT_SUBMISSION,
    SUBMISSIONS,
    needs_octave,
    run_grader,
    write_variant,
)
from support.render import PENALIZE_BIAS_IN_COST


def run_debugger(arguments, *commands, cwd=None, command=COMMAND):
    result = subprocess.run(
        [*command, *map(str, arguments)],
        input="".join(f"{line}\n" for line in commands),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=cwd,
        timeout=COMMAND_TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def test_command_in_the_report_stops_at_the_line_on_a_small_input(tmp_path):
    name = "-my $work.py"
    write_variant(tmp_path, PENALIZE_BIAS_IN_COST, name=name)
    report = run_grader("run", "--seed", 1, "--", name, cwd=tmp_path).stdout
    [line] = [line for line in report.splitlines() if line.startswith("Debug ")]
    output = run_debugger(shlex.split(line)[2:], "p X.shape, lambda_ > 0", "continue", cwd=tmp_path)
    assert "-> squares = np.sum(Theta1 ** 2)" in output
    assert "((11, 4), True)" in output
    assert "It returned [" in output


def test_exception_stops_in_the_iteration_that_raises_without_library_frames(tmp_path):
    loop = "for index in range(9):\n        np.linalg.inv(np.eye(2) * (index - 3))\n    m = len(X)"
    path = write_variant(tmp_path, ("m = X.shape[0]", loop))
    output = run_debugger(["debug", path], "p index * 111", "where")
    assert "333" in output
    assert "_linalg.py" not in output


def test_part_option_selects_a_later_error(tmp_path):
    path = write_variant(tmp_path, PENALIZE_BIAS_IN_COST, ("d3 = a3 - Y", "d3 = Y - a3"))
    output = run_debugger(["debug", path, "--part", "4"])
    assert "-> d3 = Y - a3" in output
    assert "Theta2_grad: 3×8" in output


def test_correct_submission_has_nothing_to_debug():
    assert "There is no failing call" in run_debugger(["debug", CORRECT_SUBMISSION])


def test_file_of_another_assignment_has_nothing_to_debug():
    result = run_grader("debug", SUBMISSIONS / "layers" / "loops.py")
    assert result.returncode == 1
    assert "[other-assignment]" in result.stdout
    assert "There is no failing call" in result.stdout


def test_function_debugs_in_this_process(tmp_path):
    call = "\nimport grader\ngrader.debug(nnCostFunction, part='backprop')\n"
    path = write_variant(tmp_path, ("d3 = a3 - Y", "d3 = Y - a3"))
    path.write_text(path.read_text(encoding="utf-8") + call, encoding="utf-8")
    output = run_debugger([path], "p X.shape", "continue", command=[sys.executable])
    assert "-> d3 = Y - a3" in output
    assert "(11, 4)" in output


@needs_octave
def test_octave_stops_with_the_arguments_of_the_failing_call(tmp_path):
    directory = shutil.copytree(SUBMISSIONS / "octave", tmp_path / "it's mine")
    file = directory / "nnCostFunction.m"
    write_variant(directory, ("lambda / (2", "lambda / (4"), original=file, name=file.name)
    output = run_debugger(["debug", directory], "printf ('<%d %d>', size (y))", "exit")
    assert "stopped in nnCostFunction" in output
    assert "<11 1>" in output
    assert "fatal" not in output


@needs_octave
def test_octave_describes_every_output_after_the_call(tmp_path):
    directory = shutil.copytree(SUBMISSIONS / "octave", tmp_path / "work")
    file = directory / "nnCostFunction.m"
    write_variant(directory, ("sigmoidGradient(z2)", "sigmoid(z2)"), original=file, name=file.name)
    assert "It returned [2.20355, 59×1]." in run_debugger(["debug", directory], "dbcont")


@needs_octave
def test_octave_has_the_matlab_functions_and_handouts_of_grading(tmp_path):
    (assignment := tmp_path / "hw.py").write_text(
        "from dataclasses import replace\n"
        "from grader.assignments.ex4 import assignment as ex4\n"
        "assignment = replace(ex4, handouts={**ex4.handouts, 'lib/unused.m': '1;'})\n"
    )
    file = tmp_path / "work" / "nnCostFunction.m"
    assert run_grader("init", file, "--assignment", assignment).returncode == 0
    file.with_name("sigmoid.m").unlink()
    edits = ("lambda / (2", "lambda / (4"), ("sigmoid(z2)", "logsig(z2)")
    write_variant(file.parent, *edits, original=SUBMISSIONS / "octave" / file.name, name=file.name)
    output = run_debugger(["debug", file, "--assignment", assignment], "dbcont", "exit")
    assert "It returned [" in output
