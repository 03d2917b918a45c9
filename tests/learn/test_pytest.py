"""`pytest --grade`, through a real pytest."""

import os
import subprocess
import sys

import pytest
from support import write_variant


def run_pytest(directory, *arguments):
    # Only this plugin is loaded, under the name of its entry point.
    command = [sys.executable, "-m", "pytest", "-p", "backprop-grader", "-v", *arguments]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, encoding="utf-8"
    )


def test_each_part_is_a_test_that_fails_with_its_finding_despite_conftest(tmp_path):
    write_variant(tmp_path, WRONG_DERIVATIVE)
    (tmp_path / "test_other.py").write_text("def test_other(): assert False")
    (tmp_path / "conftest.py").write_text(HIDE_FAILURES)
    result = run_pytest(tmp_path, "--grade", "submission.py")
    assert result.returncode == 1
    assert "2 failed, 3 passed" in result.stdout
    assert "submission.py::feedforward PASSED" in result.stdout
    assert result.stdout.count("\nerror [derivative-at-activation] submission.py, line 33") == 2
    assert not (tmp_path / "ran").exists()


def test_named_tests_also_run_and_the_submission_is_not_imported(tmp_path):
    write_variant(tmp_path, ("import numpy", "open('ran', 'w')\nimport numpy"), name="test_mine.py")
    (tmp_path / "test_other.py").write_text("def test_other(): assert True")
    result = run_pytest(tmp_path, "--grade", "test_mine.py", ".", "-k", "not backprop")
    assert "5 passed, 1 deselected" in result.stdout
    assert not (tmp_path / "ran").exists()


def test_missing_submission_is_a_usage_error(tmp_path):
    result = run_pytest(tmp_path, "--grade", "absent.py")
    assert result.returncode == 4
    assert "no file or directory" in result.stderr


def test_plugin_imports_no_other_module_without_the_grade_option(tmp_path):
    (tmp_path / "test_modules.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('grader', 'numpy'))}\n"
        "    assert loaded == {'grader', 'grader.pytest_plugin'}\n"
    )
    result = run_pytest(tmp_path)
    assert "1 passed" in result.stdout, result.stdout


HIDE_FAILURES = """
import pytest
open("ran", "w").close()

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
WRONG_DERIVATIVE = ("sigmoidGradient(z2)", "sigmoidGradient(a2[:, 1:])")
LEARNER_CONFIGURATIONS = {
    "pytest.ini": "[pytest]\naddopts = --deselect submission.py::backprop --grade-function=sigmoid"
    " -k cost -x -p no:cacheprovider\npythonpath = .",
    "setup.cfg": "[tool:pytest]\naddopts = --collect-only --grade-assignment=deep",
    "pyproject.toml": '[tool.pytest]\naddopts = ["--help"]\nfilterwarnings = ["error"]',
}


@pytest.mark.parametrize("name", LEARNER_CONFIGURATIONS)
def test_learners_configuration_changes_no_result(name, tmp_path):
    write_variant(tmp_path)
    (tmp_path / name).write_text(LEARNER_CONFIGURATIONS[name])
    result = run_pytest(tmp_path, "--grade", "submission.py")
    assert "= 5 passed in" in result.stdout, result.stderr


def test_plugin_in_addopts_is_refused(tmp_path):
    write_variant(tmp_path, WRONG_DERIVATIVE)
    (tmp_path / "hide_failures.py").write_text(HIDE_FAILURES)
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -p hide_failures")
    result = run_pytest(tmp_path, "--grade", "submission.py")
    assert result.returncode == 4
    assert "pytest.ini has `-p hide_failures`" in result.stderr


def test_configuration_named_on_the_command_line_is_obeyed(tmp_path):
    write_variant(tmp_path, WRONG_DERIVATIVE)
    (tmp_path / "conftest.py").write_text(HIDE_FAILURES)
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = -k cost")
    result = run_pytest(tmp_path, "--grade", "submission.py", "-c", "pytest.ini", "--confcutdir=.")
    assert "1 passed, 4 deselected" in result.stdout
    assert (tmp_path / "ran").exists()


def test_warning_filter_fails_no_part(tmp_path):
    write_variant(tmp_path, ("m = X.shape[0]", "m = 5000"))
    result = run_pytest(tmp_path, "--grade", "submission.py", "-W", "error")
    assert "5 passed" in result.stdout
    assert "hardcoded-size" in result.stdout
