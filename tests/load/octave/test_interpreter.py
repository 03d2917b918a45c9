"""The start of the Octave process. No test needs Octave."""

import subprocess
import sys

import pytest

from grader.errors import GraderError
from grader.load.octave.interpreter import Interpreter


@pytest.fixture
def start_fake_octave(tmp_path, monkeypatch):
    """Return a function that starts an `Interpreter` whose process runs the Python `code`."""
    processes = []

    def start_fake_octave(code):
        def start_python(command, **options):
            processes.append(subprocess.Popen([sys.executable, "-I", "-c", code], **options))
            return processes[-1]

        monkeypatch.setattr("grader.load.octave.interpreter.start_program", start_python)
        return Interpreter("octave-cli", tmp_path / "server")

    yield start_fake_octave
    for process in processes:
        process.communicate()


def test_ready_marker_may_span_two_chunks(start_fake_octave, capsys):
    code = r"import sys; sys.stderr.buffer.write(b'x' * (2**16 - 5) + b'<<octave is ready>>\n')"
    start_fake_octave(code).wait_until_started()
    assert capsys.readouterr().err.count("x") == 2**16 - 5


@pytest.mark.parametrize(
    ("code", "expected_reason"),
    [
        ("raise SystemExit(3)", "exit status 3"),
        (r"raise SystemExit('\n'.join('abcdefg'))", "c d e f g"),
    ],
)
def test_exit_during_start_up_raises_a_grader_error(start_fake_octave, code, expected_reason):
    with pytest.raises(GraderError, match=f"Octave did not start: {expected_reason}$"):
        start_fake_octave(code).wait_until_started()


def test_missing_executable_raises_a_grader_error(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.load.octave.interpreter.start_program", subprocess.Popen)
    with pytest.raises(GraderError, match="did not start"):
        Interpreter(str(tmp_path / "octave-cli"), tmp_path / "server")
