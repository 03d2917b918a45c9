"""A fault of the machine or a damaged file is no mark, and a student affects no other."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import needs_octave
from support.batch import (
    CORRECT_CODE,
    HELPER_CODE,
    OCTAVE_FILES,
    WRONG_CODE,
    build_code_with,
    build_importing_code,
    build_notebook,
    build_scaling_code,
    build_zip,
    list_error_lines,
    read_grades,
    read_scores,
    run_batch,
    write_scaling_assignment,
    write_sitecustomize,
    write_tree,
)
from support.sandbox import WITHOUT_FORK, linux_only

from grader.batch import entries as entries_module
from grader.batch.entries import list_directory, list_shared_files
from grader.errors import GraderError

pytestmark = linux_only

# Root can read every directory, and a test cannot mount a small disk. So an audit hook fails the
# operation `event` on each path that contains `text`.
FAILING_OPERATION_CODE = """\
import errno, os, sys

def fail_operation(event, arguments):
    if event == {event!r} and {text!r} in str(arguments[0]):
        raise OSError(errno.{error}, os.strerror(errno.{error}), str(arguments[0]))

sys.addaudithook(fail_operation)
"""


def inject_failure(tmp_path, event, text, error):
    """Return the environment for FAILING_OPERATION_CODE."""
    code = FAILING_OPERATION_CODE.format(event=event, text=text, error=error)
    return write_sitecustomize(tmp_path, code)


@pytest.mark.parametrize(
    ("event", "text", "message"),
    [
        ("open", "grader-batch-", "2 students got no mark. The disk of"),
        ("os.mkdir", "grader-batch-", "2 students got no mark. The disk of"),
        ("open", ".grader-partial", "Cannot write to out: No space left on device."),
    ],
    ids=["scratch file", "scratch directory", "report"],
)
def test_full_disk_stores_no_mark(tmp_path, event, text, message):
    write_tree(tmp_path, dict.fromkeys(["class/ada.py", "class/bo.py"], build_scaling_code("2")))
    arguments = "class", "out", *write_scaling_assignment(tmp_path, "2")
    environment = inject_failure(tmp_path, event, text, "ENOSPC")
    process = run_batch(*arguments, expected_status=2, cwd=tmp_path, env=environment)
    (line,) = list_error_lines(process.stderr)
    assert message in line
    if event == "open":
        assert "unchanged" not in run_batch(*arguments, cwd=tmp_path).stdout
        assert read_scores(tmp_path / "out") == {"ada": "10", "bo": "10"}


@needs_octave
def test_process_that_the_grader_did_not_kill_gets_no_mark(tmp_path):
    files = {
        "ada.py": "import os\n" + build_scaling_code("os.kill(os.getpid(), 9)"),
        "bo/scale.m": "function y = scale(x)\n  kill(getpid(), 9);\nend\n",
        "cy.py": build_scaling_code("2"),
    }
    source, output = write_tree(tmp_path / "class", files), tmp_path / "out"
    options = write_scaling_assignment(tmp_path, "2")
    process = run_batch(source, output, *options, expected_status=2)
    assert "2 students got no mark. The code's process was killed by SIGKILL" in process.stderr
    assert read_scores(output) == {"ada": "", "bo": "", "cy": "10"}


def test_failure_under_an_inherited_ulimit_gets_no_mark(tmp_path):
    files = {
        "memory.py": build_scaling_code("(bytes(3 * 2**29)[0] + 2)"),
        "file.py": build_scaling_code("(open('file', 'wb').write(bytes(2**23)) and 2)"),
    }
    source, output = write_tree(tmp_path / "class", files), tmp_path / "out"
    code = """\
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22))
"""
    options = write_scaling_assignment(tmp_path, "2")
    run_batch(source, output, *options, expected_status=2, env=write_sitecustomize(tmp_path, code))
    assert read_scores(output) == {"file": "", "memory": ""}
    assert all("Raise the ulimit" in row["reason"] for row in read_grades(output).values())


def test_class_on_saturated_processors_gets_the_marks_of_a_quiet_run(tmp_path):
    """The batch and the busy loops share one core, so a call takes several times its CPU time."""
    slow_code = """\
import functools, time

@functools.cache
def get_factor():
    deadline = time.process_time() + 0.06
    while time.process_time() < deadline: pass
    return 2
"""
    files = {
        "slow.py": slow_code + build_scaling_code("get_factor()"),
        "wrong.py": slow_code + build_scaling_code("-get_factor()"),
        "endless.py": "def scale(x):\n    while True: pass\n",
    }
    source = write_tree(tmp_path / "class", files)
    options = *write_scaling_assignment(tmp_path, "2"), "--timeout", 0.15
    run_batch(source, tmp_path / "quiet", *options)
    core = min(os.sched_getaffinity(0))
    environment = write_sitecustomize(tmp_path, f"import os\nos.sched_setaffinity(0, [{core}])")
    with ExitStack() as stack:
        command = [sys.executable, "-c", "while True: pass"]
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | environment))
        stack.callback(process.kill)
        run_batch(source, tmp_path / "busy", "--jobs", 3, *options, env=environment)
    assert read_scores(tmp_path / "busy") == {"endless": "0", "slow": "10", "wrong": "0"}
    assert read_grades(tmp_path / "busy") == read_grades(tmp_path / "quiet")


def build_damaged_zip(files, damaged_name):
    """Return a zip of `files` in which the data of one member no longer has its checksum."""
    content = bytearray(build_zip(files))
    content[content.index(damaged_name.encode()) + len(damaged_name) + 5] ^= 0xFF
    return bytes(content)


def create_nested_directories(top, depth):
    for _ in range(depth):
        top /= "d"
        top.mkdir()


@pytest.fixture(scope="module")
def awkward_grades(tmp_path_factory):
    top = tmp_path_factory.mktemp("awkward")
    importing_files = {"ex4.py": build_importing_code("own"), "own.py": HELPER_CODE}
    conda_files = {f"env/lib/python3.15/module{index}.py": "" for index in range(2001)}
    conda_files["env/conda-meta/history"] = ""
    files = {
        # The assignment's handout has the correct sigmoid, which this file must not replace.
        "class/utils.py": "def sigmoid(z):\n    return z\n",
        "class/uses_handout.py": build_importing_code("utils", "sigmoid"),
        "class/deep/ex4.py": WRONG_CODE,
        "class/locked/ex4.py": CORRECT_CODE,
        "class/huge/ex4.py": "",
        "class/in_venv/pyvenv.cfg": "",
        "class/in_venv/ex4.py": CORRECT_CODE,
        "class/with_conda.zip": build_zip({"ex4.py": CORRECT_CODE} | conda_files),
        "class/truncated.ipynb": build_notebook(CORRECT_CODE)[:-99],
        "class/damaged_helper.zip": build_damaged_zip(importing_files, "own.py"),
        "class/damaged_octave.zip": build_damaged_zip(OCTAVE_FILES, "sigmoidGradient.m"),
        "lab.py": "from grader.assignments.ex4 import assignment\n",
    }
    scipy_code = build_importing_code("scipy.special", "expit")
    files |= {f"class/scipy_{index}.py": f"{scipy_code}# {index}\n" for index in (1, 2)}
    blank_code = build_code_with("raise NotImplementedError").replace("sigmoidGradient", "bend")
    for name in ("ex4.rar", "ex4.ipynb", "work.zip", "plot.png"):
        directory = f"class/blank_and_{name.partition('.')[2]}"
        files |= {f"{directory}/{name}": '{"cel', f"{directory}/submission.py": blank_code}
    write_tree(top, files | conda_files)
    create_nested_directories(top / "class/deep", 1100)
    os.truncate(top / "class/huge/ex4.py", 21 * 2**30)  # sparse
    environment = inject_failure(top, "os.listdir", "class/locked", "EACCES")
    run_batch("class", "out", "--assignment", "lab.py", "--root", ".", cwd=top, env=environment)
    return read_grades(top / "out")


@needs_octave
@pytest.mark.parametrize(
    ("student", "score", "reason"),
    [
        ("uses_handout", "100", ""),
        ("in_venv", "100", ""),
        ("with_conda", "100", ""),
        ("scipy_1", "100", ""),
        ("scipy_2", "100", ""),  # graded by the same process
        ("blank_and_png", "0", ""),
        ("blank_and_rar", "", "ex4.rar"),
        ("blank_and_ipynb", "", "ex4.ipynb"),
        ("blank_and_zip", "", "work.zip"),
        ("deep", "85", "is nested more than 100 directories deep"),
        ("locked", "", "The directory cannot be read (Permission denied)"),
        ("huge", "", "the limit is 2 MB"),
        ("truncated", "", "cut off"),
        ("damaged_helper", "", "own.py is damaged in its archive"),
        ("damaged_octave", "", "sigmoidGradient.m is damaged in its archive"),
    ],
)
def test_awkward_upload_affects_only_its_student(awkward_grades, student, score, reason):
    assert awkward_grades[student]["score"] == score
    assert reason in awkward_grades[student]["reason"]


def test_student_with_too_many_files_does_not_exceed_the_limit_of_the_class(tmp_path, monkeypatch):
    monkeypatch.setattr(entries_module, "MAX_ENTRIES", 20)
    monkeypatch.setattr(entries_module, "MAX_BUNDLE_FILES", 4)
    monkeypatch.setattr(entries_module, "_MAX_UNUSED_ENTRIES", 2)
    files = [f"ada/{index}.png" for index in range(15)] + [f"bo/{index}.py" for index in range(30)]
    write_tree(tmp_path, dict.fromkeys([*files, "ada/ex4.py", "ada/ex4.rar", "cy.py"], ""))
    names = {entry.name for entry in list_directory(tmp_path, lambda path: False)}
    assert {"ada/ex4.py", "ada/ex4.rar", "bo/*", "cy.py"} <= names
    with pytest.raises(GraderError, match="bo is too large to list"):
        list_shared_files(tmp_path, lambda path: False)


def test_spawned_pool_process_imports_nothing_from_the_class_directory(tmp_path):
    files = {"ada.py": build_scaling_code("2"), "selectors.py": "raise SystemExit(9)\n"}
    source, options = write_tree(tmp_path / "class", files), write_scaling_assignment(tmp_path, "2")
    environment = write_sitecustomize(tmp_path, WITHOUT_FORK)
    run_batch(".", "../out", "--no-sandbox", *options, cwd=source, env=environment)
    assert read_scores(tmp_path / "out") == {"ada": "10", "selectors": "0"}
