"""The package as pip installs it, outside this checkout."""

import json
import shutil
import subprocess
import sysconfig
import venv

import pytest
from support import CORRECT_SUBMISSION, REPOSITORY

PACKAGED_PATHS = ("grader", "fixtures", "pyproject.toml", "README.md")


def run_checked(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository with a copy of the work tree, including uncommitted changes."""
    directory = tmp_path_factory.mktemp("repository")
    for name in PACKAGED_PATHS:
        source = REPOSITORY / name
        if source.is_dir():
            shutil.copytree(source, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, directory)
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run_checked(*git, "init")
    run_checked(*git, "add", ".")
    run_checked(*git, "commit", "-m", "Test")
    return directory


def install_package(requirement, venv_directory):
    """Install `requirement` in a new virtual environment. Return the directory of `grader`.

    The dependencies come from the current environment, so nothing is downloaded.
    """
    venv.create(venv_directory, symlinks=True)
    (site_packages,) = venv_directory.glob("lib/python*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"
    run_checked(venv_directory / "bin/python", "-m", "pip", "install", *options, requirement)
    return site_packages / "grader"


def run_installed_grader(venv_directory):
    shutil.copy(CORRECT_SUBMISSION, venv_directory / "ex4.py")
    command = [venv_directory / "bin/grader", "run", "ex4.py", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True, cwd=venv_directory)


def test_git_url_installation_grades_and_detects_a_corrupt_fixture(repository, tmp_path):
    """pip builds a wheel from the clone, so this covers the wheel's contents too."""
    venv_directory = tmp_path / "venv"
    fixtures_directory = install_package(f"git+{repository.as_uri()}", venv_directory) / "fixtures"
    assert json.loads(run_installed_grader(venv_directory).stdout)["score"] == 100
    assert "Creative Commons" in (fixtures_directory / "README.md").read_text(encoding="utf-8")

    content = bytearray((fixtures_directory / "digits.npy").read_bytes())
    content[5000] ^= 1
    (fixtures_directory / "digits.npy").write_bytes(content)
    result = run_installed_grader(venv_directory)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "digits.npy is missing or" in result.stderr
