"""Locating Octave, with empty files in place of its executable."""

import os
import sys

import pytest

from grader.load.octave.installation import find_octave
from grader.sandbox.policy import Policy
from grader.sandbox.spawn.confinement import build_seatbelt_profile

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="executables need a suffix there")


def create_executable(prefix):
    executable = prefix.resolve() / "bin" / "octave-cli"
    executable.parent.mkdir(parents=True)
    executable.touch(mode=0o755)
    return executable


def test_only_octaves_subdirectories_of_the_prefix_are_readable(tmp_path, monkeypatch):
    executable = create_executable(tmp_path)
    for subdirectory in ("lib", "share/octave", "Documents"):
        (tmp_path / subdirectory).mkdir(parents=True)
    monkeypatch.setenv("PATH", str(executable.parent))
    installation = find_octave()
    readable_paths = [path for path in installation.readable if path.startswith(str(tmp_path))]
    assert readable_paths == [str(executable), f"{tmp_path}/lib", f"{tmp_path}/share/octave"]


def test_libraries_of_an_application_bundle_are_readable(tmp_path, monkeypatch):
    bundle = tmp_path / "Applications/Octave-9.2.app"
    homebrew_prefix = bundle / "Contents/Resources/usr"
    executable = create_executable(homebrew_prefix / "Cellar/octave-octapp@9.2.0/9.2.0")
    (homebrew_prefix / "Cellar/openblas/0.3.27/lib").mkdir(parents=True)
    (homebrew_prefix / "bin").mkdir()
    (homebrew_prefix / "bin/octave-cli").symlink_to(executable)
    monkeypatch.setenv("PATH", str(homebrew_prefix / "bin"))
    readable_paths = find_octave().readable
    assert [path for path in readable_paths if path.startswith(str(tmp_path))] == [
        str(executable),
        str(bundle),
    ]
    profile = build_seatbelt_profile(Policy(readable=readable_paths), "/scratch")
    assert f'(allow file-read-data (subpath "{bundle}"))' in profile.splitlines()


def test_only_a_conda_installation_needs_octave_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(create_executable(tmp_path).parent))
    assert find_octave().environment == {}
    (tmp_path / "conda-meta").mkdir()
    assert find_octave().environment == {"OCTAVE_HOME": str(tmp_path)}


def test_newest_installation_in_the_default_directory_is_the_fallback(tmp_path, monkeypatch):
    old_executable = create_executable(tmp_path / "GNU Octave/Octave-9.1/mingw64")
    new_executable = create_executable(tmp_path / "GNU Octave/Octave-10.1/mingw64")
    os.utime(old_executable.parent, (0, 0))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ProgramFiles", str(tmp_path))
    assert find_octave().executable == str(new_executable)
