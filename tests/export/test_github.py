"""The GitHub Actions workflow, with its shell steps run as the runner would."""

import os
import shutil
import sysconfig

import pytest
import yaml
from support import write_variant
from support.export import (
    BIAS_PENALTY_MISTAKE,
    needs_linux,
    run_command,
    run_export,
    write_instructor_files,
    write_shell_script,
)

from grader.export.archives import build_grader_wheel

pytestmark = needs_linux


@pytest.fixture(scope="module")
def instructor_options(tmp_path_factory):
    return write_instructor_files(tmp_path_factory.mktemp("instructor"))


def export_workflow(repository, *options):
    """Return the instructions that the command prints."""
    result = run_export("github", *options, cwd=repository)
    assert result.returncode == 0, result.stderr
    return result.stdout


def read_steps(repository):
    workflow = yaml.safe_load((repository / ".github/workflows/grade.yml").read_text())
    return workflow["jobs"]["grade"]["steps"]


def test_steps_install_the_wheel_and_grade_the_checkout(tmp_path, instructor_options):
    submission_directory = tmp_path / "-a: #b"  # needs quoting in YAML and in the shell
    submission_directory.mkdir()
    write_variant(submission_directory, BIAS_PENALTY_MISTAKE, name="ex4.py")
    options = [
        "--submission=-a: #b/ex4.py",
        "--pass-score=185",
        "--strict",
        "--require=numba >=0.60",
    ]
    instructions = export_workflow(tmp_path, *options, *instructor_options)
    assert "can read your assignment's reference" in instructions

    *_, install_step, grade_step = read_steps(tmp_path)
    write_shell_script(
        tmp_path / "bin" / "pip", 'cp "$2" installed.whl; shift 2; echo "$@" >pip.log'
    )
    summary_path = tmp_path / "summary.md"
    result = run_command(
        ["bash", "-ec", install_step["run"] + grade_step["run"]],
        tmp_path,
        PATH=f"{tmp_path / 'bin'}:{sysconfig.get_path('scripts')}:{os.environ['PATH']}",
        GITHUB_STEP_SUMMARY=summary_path,
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "installed.whl").read_bytes() == build_grader_wheel().content
    assert {"pandas", "scikit-learn", "numba>=0.60"} <= {
        *(tmp_path / "pip.log").read_text().split()
    }
    assert "(week5, strict)" in result.stdout
    assert "::error file=-a%3A #b/ex4.py,line=" in result.stdout
    assert "week5: 185/200" in summary_path.read_text()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    assert export_workflow(repository, "--minutes=2.5").endswith("Commit both.\n")
    return repository


def test_workflow_sets_up_python_3_15_and_rounds_the_timeout_up(repository):
    checkout_step, python_step, *_, grade_step = read_steps(repository)
    assert checkout_step["uses"] == "actions/checkout@v7"
    assert python_step == {"uses": "actions/setup-python@v7", "with": {"python-version": "3.15"}}
    assert grade_step["timeout-minutes"] == 3


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_workflow_passes_actionlint(tmp_path, repository, instructor_options):
    options = "--output=custom name.yaml", "--require=a[b]<2", *instructor_options
    assert "in the repository's .github/workflows" in export_workflow(tmp_path, *options)
    default_path = repository / ".github/workflows/grade.yml"
    result = run_command(["actionlint", default_path, "custom name.yaml"], tmp_path)
    assert result.returncode == 0, result.stdout
