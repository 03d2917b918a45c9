"""The Gradescope autograder, built and run as Gradescope would, but without a network."""

import json
import os
import shutil
import site
import stat
import sys
import sysconfig
import tempfile
import zipfile
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from support import CORRECT_SUBMISSION, SUBMISSIONS, needs_octave, write_variant
from support.export import (
    BIAS_PENALTY_MISTAKE,
    needs_linux,
    run_command,
    run_export,
    write_instructor_files,
    write_shell_script,
)

from grader.export.requirements import USUAL_PACKAGES

pytestmark = needs_linux

IMAGE_OPTIONS = ("--require", "course-tools < 2")

# Stands in for every program that setup.sh starts. It logs its command line, runs `python -c` for
# real, and creates what `python -m venv DIR` and the installer of Python (`python - DIR`) would.
MOCK_PROGRAM = """\
echo "$0 $*" >>"$COMMAND_LOG"
case "$1" in
-c) exec "$REAL_PYTHON" "$@" ;;
-m) if [ "$2" = venv ]; then
        mkdir -p "$3/bin" "$3/lib/python3.15/site-packages/grader"
        cp "$0" "$3/bin/python" && cp "$0" "$3/bin/grader"
    fi ;;
-) umask 077 && mkdir -p "$2/bin" && cp "$0" "$2/bin/python3.15" ;;
esac"""


@cache
def export_zip(*options):
    with tempfile.TemporaryDirectory() as directory:
        result = run_export("gradescope", *options, cwd=directory)
        assert result.returncode == 0, result.stderr
        return Path(directory, "autograder.zip").read_bytes()


def export_and_unpack(autograder, *options):
    """Lay out the directory `autograder` like /autograder before setup.sh runs."""
    (autograder / "autograder.zip").write_bytes(export_zip(*options))
    with zipfile.ZipFile(autograder / "autograder.zip") as archive:
        archive.extractall(autograder / "source")
        mode = archive.getinfo("run_autograder").external_attr >> 16
    (autograder / "source" / "run_autograder").copy_into(autograder).chmod(mode)
    (autograder / "submission").mkdir()


def run_setup(autograder, **variables):
    # The restrictive umask shows that the script sets its own.
    command = [shutil.which("bash"), "-c", 'umask 077 && source "$0"', "source/setup.sh"]
    result = run_command(command, autograder, AUTOGRADER=autograder, **variables)
    assert result.returncode == 0, result.stderr


def run_mocked_setup(autograder, program_names, **variables):
    """Run setup.sh with mocks of `program_names` on PATH. Return the commands that they logged."""
    bin_directory, log_path = autograder / "bin", autograder / "commands.log"
    for name in program_names:
        write_shell_script(bin_directory / name, MOCK_PROGRAM)
    for name in ("chmod", "cp", "mkdir", "mktemp", "rm"):
        (bin_directory / name).symlink_to(shutil.which(name))
    export_and_unpack(autograder)
    run_setup(
        autograder,
        PATH=bin_directory,
        TMPDIR=autograder,
        COMMAND_LOG=log_path,
        REAL_PYTHON=sys.executable,
        **variables,
    )
    return log_path.read_text().replace(f"{autograder}/", "").splitlines()


def run_autograder(autograder):
    """Return the content of results.json."""
    result = run_command([autograder / "run_autograder"], autograder, AUTOGRADER=autograder)
    assert result.returncode == 0, result.stderr
    return json.loads((autograder / "results" / "results.json").read_text())


def write_empty_wheel(directory, name):
    stem = f"{name.replace('-', '_')}-1"
    directory.mkdir(exist_ok=True)
    with zipfile.ZipFile(directory / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1"
        )
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


def get_permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """An /autograder after setup.sh, whose environment links to this Python's packages."""
    image = tmp_path_factory.mktemp("auto grader")
    export_and_unpack(image, *IMAGE_OPTIONS)
    write_shell_script(image / "bin" / "apt-get", "true")
    # Skip the script's check (`-c`), because this Python may be in a private home directory.
    write_shell_script(image / "bin" / "python3.15", f'[ "$1" = -c ] || "{sys.executable}" "$@"')
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": image / "venv"}))
    site_packages.mkdir(parents=True)
    (site_packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    pip_variables = dict.fromkeys(("PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_IGNORE_INSTALLED"), 1)
    for name in (*USUAL_PACKAGES, "course-tools"):
        write_empty_wheel(image / "wheels", name)
    # pip reads this variable as a list, so the space in the path must be escaped.
    pip_variables |= {"PIP_FIND_LINKS": (image / "wheels").as_uri(), "PIP_COMPILE": 0}
    run_setup(image, PATH=f"{image / 'bin'}:{os.environ['PATH']}", **pip_variables)
    return image


@pytest.fixture
def autograder(tmp_path, image):
    """An empty /autograder that shares the virtual environment of `image`."""
    (tmp_path / "venv").symlink_to(image / "venv")
    return tmp_path


@pytest.fixture(scope="module")
def instructor_options(tmp_path_factory):
    return write_instructor_files(tmp_path_factory.mktemp("instructor"))


@pytest.fixture
def mock_standard_library():
    """A directory with the module `ensurepip`. Unlike `tmp_path`, it has no private ancestor."""
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        Path(directory, "ensurepip.py").touch()
        yield Path(directory)


def test_setup_installs_the_running_grader(image):
    (package,) = image.glob("venv/lib/python*/site-packages/grader")
    result = run_command([image / "venv/bin/python", "-c", "import grader; print(grader)"], "/")
    assert str(package) in result.stdout
    (distribution,) = metadata.distributions(name="backprop-grader", path=[str(package.parent)])
    assert distribution.version == metadata.version("backprop-grader")
    assert distribution.metadata["Requires-Python"] == ">=3.15"


def test_setup_installs_the_usual_and_the_required_packages(image):
    names = {path.name.partition("-")[0] for path in image.glob("venv/lib/*/*/*.dist-info")}
    assert {"pandas", "scikit_learn", "course_tools"} <= names


def test_setup_makes_only_the_assignment_and_the_grader_private(image):
    (site_packages,) = image.glob("venv/lib/python*/site-packages")
    assert get_permissions(image / "source") == 0o700
    assert get_permissions(site_packages / "grader") == 0o700
    assert get_permissions(image / "venv" / "bin") == 0o755


def test_setup_uses_a_world_readable_python_on_path(tmp_path, mock_standard_library):
    mock_standard_library.chmod(0o755)
    programs = ["python3.15", "octave-cli"]
    commands = run_mocked_setup(tmp_path, programs, PYTHONPATH=mock_standard_library)
    assert "bin/python3.15 -m venv venv" in commands
    assert not (tmp_path / "python").exists()


def test_setup_ignores_a_private_python_on_path(tmp_path, mock_standard_library):
    mock_standard_library.chmod(0o700)
    programs = ["python3", "python3.15", "octave-cli"]
    commands = run_mocked_setup(tmp_path, programs, PYTHONPATH=mock_standard_library)
    assert "python/bin/python3.15 -m venv venv" in commands


def test_setup_installs_what_a_bare_image_lacks(tmp_path, mock_standard_library):
    (mock_standard_library / "ensurepip.py").write_text("raise ImportError")
    commands = run_mocked_setup(tmp_path, ["python3", "apt-get"], PYTHONPATH=mock_standard_library)
    installs = [command for command in commands if "apt-get install" in command]
    apt_packages = [command.partition("--no-install-recommends ")[2] for command in installs]
    assert apt_packages == ["octave libopenblas0", "python3-venv"]
    assert not any(command.startswith("bin/python3 -m pip") for command in commands)
    assert "python/bin/python3.15 -m venv venv" in commands
    assert get_permissions(tmp_path / "python/bin/python3.15") == 0o755


def test_grader_installed_from_the_wheel_exports_an_identical_zip(image, tmp_path):
    result = run_command(
        [image / "venv/bin/grader", "export", "gradescope", *IMAGE_OPTIONS], tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "autograder.zip").read_bytes() == (image / "autograder.zip").read_bytes()


def test_autograder_uses_the_instructors_files_and_makes_them_private(
    autograder, instructor_options
):
    export_and_unpack(autograder, *instructor_options)
    write_variant(autograder / "submission", BIAS_PENALTY_MISTAKE)
    results = run_autograder(autograder)
    assert [test["score"] for test in results["tests"]] == [30, 0, 5, 140, 10]
    assert "source/fixtures/ex4weights.mat" in results["output"]
    assert results["output"].endswith("Seed: 0")
    assert get_permissions(autograder / "source") == 0o700
    assert get_permissions(autograder / "results") == 0o700

    # A failure of the grader must not leave those results behind.
    (autograder / "source" / "fixtures" / "ex4weights.mat").write_text("damaged")
    result = run_command([autograder / "run_autograder"], autograder, AUTOGRADER=autograder)
    assert result.returncode == 2
    assert list((autograder / "results").iterdir()) == []


@needs_octave
def test_octave_submission_fits_the_default_memory_limit(autograder):
    export_and_unpack(autograder)
    (SUBMISSIONS / "octave").copy(autograder / "submission" / "ex4")
    assert "--memory=512" in (autograder / "run_autograder").read_text()
    assert run_autograder(autograder)["score"] == 100


@pytest.mark.parametrize("submission", [".", "ex4.py", "week5"])
def test_missing_or_symlinked_submission_gets_no_score(autograder, submission):
    export_and_unpack(autograder, *(["--submission", submission] if submission != "." else []))
    (autograder / "submission" / "ex4.py").symlink_to(CORRECT_SUBMISSION)
    results = run_autograder(autograder)
    assert "score" not in results | results["tests"][0]
    assert "nothing-to-grade" in results["tests"][0]["output"]


def test_results_are_written_before_gradescopes_timeout(autograder):
    export_and_unpack(autograder, "--minutes", "0.02")
    write_variant(autograder / "submission", ("    m = X.shape[0]", "    while True: pass"))
    results = run_autograder(autograder)
    assert "score" not in results | results["tests"][0]
    assert "still running after 1.08 seconds" in results["output"]
