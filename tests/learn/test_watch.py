"""`grader run --watch`, with a real process and real saves."""

import queue
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest
from support import COMMAND, CORRECT_SUBMISSION, run_grader, write_variant
from support.batch import write_sitecustomize
from support.render import PENALIZE_BIAS_IN_COST
from support.terminal import start_in_terminal

NEGATED_DELTA = ("d3 = a3 - Y", "d3 = Y - a3")
TIMEOUT_SECONDS = 60  # only prevents a failure from hanging the suite


class WatchSession:
    """The output of a running `grader run --watch`, read on a thread to allow a timeout."""

    def __init__(self, process):
        self.process = process
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._enqueue_lines, daemon=True)
        self._reader.start()

    def read_report(self):
        """Return the output up to and including the next prompt."""
        text = ""
        while "Save to grade again" not in text:
            line = self._lines.get(timeout=TIMEOUT_SECONDS)
            assert line is not None, f"The process exited after printing:\n{text}"
            text += line
        return text

    def close(self):
        self.process.terminate()
        self._reader.join(TIMEOUT_SECONDS)

    def _enqueue_lines(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)


@contextmanager
def start_watch(*arguments):
    command = [*COMMAND, "run", "--watch", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        subprocess.Popen(command, encoding="utf-8", **pipes) as process,
        closing(WatchSession(process)) as session,
    ):
        yield session


def test_overwrite_replace_and_rename_each_regrade_and_show_the_change(tmp_path):
    path = write_variant(tmp_path, NEGATED_DELTA)
    with start_watch(path) as session:
        assert "50/100" in session.read_report()
        write_variant(tmp_path)
        report = session.read_report()
        assert "pass (was fail)" in report
        assert "100/100  (+50)" in report
        assert "Score 100/100." in report.splitlines()[-1]

        write_variant(tmp_path, NEGATED_DELTA, name=".swap").replace(path)
        assert "50/100  (-50)" in session.read_report()

        path.rename(tmp_path / "submission.py~")
        write_variant(tmp_path)
        assert "(+50)" in session.read_report()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_terminal_keeps_the_first_error_and_a_save_cancels_an_infinite_loop(tmp_path, monkeypatch):
    code = "import grader.cli.watch\ngrader.cli.watch.SLOW_RUN_SECONDS = 0.5"
    monkeypatch.setenv("PYTHONPATH", write_sitecustomize(tmp_path, code)["PYTHONPATH"])
    mistakes = NEGATED_DELTA, PENALIZE_BIAS_IN_COST, ("sigmoid(z3)", "sigmoid(z3); print(z3)")
    path = write_variant(tmp_path, *mistakes)
    with start_in_terminal(
        "run", "--watch", path.name, "--timeout", 3600, cwd=tmp_path
    ) as terminal:
        rows = terminal.read_screen("Ctrl-C stops.").splitlines()
        assert len(rows) < 24
        assert max(map(len, rows)) <= 80
        assert any(row.startswith("error [penalty-includes-bias]") for row in rows)
        assert any(row.startswith("Not shown: output-delta-sign.") for row in rows)

        write_variant(tmp_path, ("d3 = a3 - Y", "while True: pass"))
        assert "Score" not in terminal.read_screen("Still running.")
        write_variant(tmp_path)
        assert "100/100  (+65)" in terminal.read_screen("Ctrl-C stops.")


def test_deleted_file_is_reported_and_graded_when_recreated_until_sigint(tmp_path):
    path = write_variant(tmp_path)
    with start_watch(path) as session:
        session.read_report()
        path.unlink()
        report = session.read_report()
        assert "There is no file" in report
        assert "Not graded." in report.splitlines()[-1]
        write_variant(tmp_path, NEGATED_DELTA)
        assert "(-50)" in session.read_report()

        if sys.platform != "win32":  # it has no SIGINT to send
            session.process.send_signal(signal.SIGINT)
            assert session.process.wait(TIMEOUT_SECONDS) == 130


def test_imported_sibling_is_watched_once_created(tmp_path):
    helper_path = tmp_path / "squash.py"
    helper_source = "def squash(z):\n    return 1 / (1 + np.exp(-z))\n"
    add_import = ("import numpy as np", "import numpy as np\nfrom squash import squash")
    write_variant(tmp_path, add_import, ("a3 = sigmoid(z3)", "a3 = squash(z3)"))
    with start_watch(tmp_path / "submission.py") as session:
        assert "missing-module" in session.read_report()
        helper_path.write_text(f"import numpy as np\n{helper_source}")
        assert "100/100" in session.read_report()
        helper_path.write_text(f"import numpy as np\n{helper_source.replace('-z', 'z')}")
        assert "fail (was pass)" in session.read_report()


def test_change_in_a_subdirectory_rewrites_the_output_file(tmp_path):
    subdirectory = tmp_path / "week 5"
    subdirectory.mkdir()
    write_variant(subdirectory, NEGATED_DELTA)
    output_path = tmp_path / "report.json"
    with start_watch(tmp_path, "--format", "json", "--output", output_path) as session:
        session.read_report()
        write_variant(subdirectory)
        assert "(+50)" in session.read_report()
        assert '"score": 100' in output_path.read_text()
        (subdirectory / "submission.py").write_text("%PDF-1.7")
        session.read_report()
        assert '"score": null' in output_path.read_text()


def test_format_for_students_omits_hidden_parts(tmp_path):
    source = """
from dataclasses import replace
from grader.assignments.ex4 import assignment as ex4
assignment = replace(ex4, parts=[*ex4.parts[:-1], replace(ex4.parts[-1], hidden=True)])
"""
    (tmp_path / "lab.py").write_text(source)
    options = "--assignment", tmp_path / "lab.py", "--format", "github"
    with start_watch(CORRECT_SUBMISSION, *options) as session:
        assert "ex4: 90/90" in session.read_report()


def test_missing_submission_exits_immediately(tmp_path):
    result = run_grader("run", "--watch", tmp_path / "absent" / "a.py")
    assert result.returncode == 2
    assert "There is no file" in result.stderr
