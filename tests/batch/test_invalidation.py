"""A stored result is reused only while everything that it depended on is the same."""

import os

import pytest
from support.batch import (
    LONG_TIMEOUT_OPTION,
    TIMEOUT_SECONDS,
    build_scaling_code,
    is_being_graded,
    read_scores,
    run_batch,
    start_batch,
    wait_while_running,
    write_scaling_assignment,
    write_tree,
)
from support.sandbox import linux_only

from grader.batch.environment import inspect_environment
from grader.spec.loading import list_data_files, load_assignment_file

pytestmark = linux_only


@pytest.fixture
def grade_class(tmp_path):
    """Grade tmp_path/class. Return the scores, and whether any stored result was reused."""

    def grade_class(*arguments, **variables):
        process = run_batch("class", "out", *arguments, cwd=tmp_path, env=variables)
        return read_scores(tmp_path / "out"), "unchanged" in process.stdout

    return grade_class


def test_corrected_data_file_or_variable_regrades(tmp_path, grade_class):
    files = {"ada.py": build_scaling_code("2"), "bo.py": build_scaling_code("3")}
    source = write_tree(tmp_path / "class", files | {"data/factor.txt": "2"})
    factor = "np.loadtxt(HERE / 'data/factor.txt') + x * int(os.environ.get('OFFSET', 0))"
    options = write_scaling_assignment(source, factor)
    assert grade_class(*options) == ({"ada": "10", "bo": "0"}, False)
    write_tree(source, {"data/factor.txt": "2"})
    assert grade_class(*options) == ({"ada": "10", "bo": "0"}, True)
    write_tree(source, {"data/factor.txt": "3"})
    assert grade_class(*options) == ({"ada": "0", "bo": "10"}, False)
    assert grade_class(*options, OFFSET="-1") == ({"ada": "10", "bo": "0"}, False)


def test_data_file_that_is_first_read_during_grading_regrades(tmp_path, grade_class):
    write_tree(tmp_path, {"class/ada.py": build_scaling_code("2"), "factor.txt": "2"})
    is_in_pool = "__import__('multiprocessing').parent_process()"
    factor = f"(np.loadtxt(HERE / 'factor.txt') if {is_in_pool} else 2)"
    options = write_scaling_assignment(tmp_path, factor)
    assert grade_class(*options) == ({"ada": "10"}, False)
    write_tree(tmp_path, {"factor.txt": "3"})
    assert grade_class(*options) == ({"ada": "0"}, False)


def test_data_files_are_those_that_the_assignment_reads_and_does_not_write(tmp_path):
    write_tree(tmp_path, {"factor.txt": "2", "unused.txt": "", "script.py": "ONE = 1"})
    terms = [
        "np.loadtxt(HERE / 'factor.txt')",
        "runpy.run_path(str(HERE / 'script.py'))['ONE']",
        "(HERE / 'cache.txt').write_text('1') * int((HERE / 'cache.txt').read_text())",
        "bool(Path('/proc/uptime').read_text())",
    ]
    _, file = write_scaling_assignment(tmp_path, " * ".join(terms))
    assignment, source_files = load_assignment_file(file)
    assert source_files == (file, tmp_path / "script.py")
    assert list_data_files(assignment) == [tmp_path / "factor.txt"]
    assert load_assignment_file(file)[0] is assignment
    write_tree(tmp_path, {"factor.txt": "2.5"})
    assert load_assignment_file(file)[0] is not assignment


def test_assignment_that_changes_during_a_run_stops_it(tmp_path):
    release_file = tmp_path / "release"
    code = f"""\
import os, time
def scale(x):
    while not os.path.exists({str(release_file)!r}): time.sleep(0.05)
    return 2 * x
"""
    write_tree(tmp_path, {"class/ada.py": code, "factor.txt": "2"})
    options = write_scaling_assignment(tmp_path, "np.loadtxt(HERE / 'factor.txt')")
    source, output = tmp_path / "class", tmp_path / "out"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start_batch(source, output, *options, *LONG_TIMEOUT_OPTION, env=environment) as process:
        wait_while_running(process, lambda: is_being_graded("ada.py", tmp_path))
        write_tree(tmp_path, {"factor.txt": "3", "release": ""})
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 2
    assert "factor.txt changed during the run" in stderr
    assert not (output / "grades.csv").exists()


def test_upgraded_module_regrades(tmp_path, grade_class):
    write_tree(tmp_path, {"class/ada.py": "import course\n" + build_scaling_code("course.FACTOR")})
    options = write_scaling_assignment(tmp_path, "2")
    packages = write_tree(tmp_path / "site-packages", {"course/__init__.py": "FACTOR = 2"})
    assert grade_class(*options, PYTHONPATH=str(packages)) == ({"ada": "10"}, False)
    write_tree(packages, {"course/__init__.py": "FACTOR = 2.5"})
    assert grade_class(*options, PYTHONPATH=str(packages)) == ({"ada": "0"}, False)


@pytest.mark.parametrize(
    ("directory_name", "file_name", "is_confined", "is_change"),
    [
        ("site-packages", "course-1.dist-info/RECORD", True, True),
        ("site-packages", "loose.py", True, True),
        ("site-packages", "__pycache__/loose.pyc", True, False),
        ("target", "course-1.dist-info/RECORD", True, True),
        ("project", "loose.py", True, False),
        ("project", "loose.py", False, True),
        ("project", "package/__init__.py", False, True),
        ("project", "class/ada.py", False, False),
    ],
)
def test_environment_covers_what_a_submission_can_import(
    tmp_path, monkeypatch, directory_name, file_name, is_confined, is_change
):
    directory = tmp_path / directory_name
    monkeypatch.setattr("sys.path", [str(directory)])
    environments = {inspect_environment(is_confined)}
    for digest in ("installed", "upgraded"):
        write_tree(directory, {file_name: f"course.py,sha256={digest},1\n"})
        environments.add(inspect_environment(is_confined))
    assert len(environments) == (3 if is_change else 1)
