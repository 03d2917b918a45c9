"""A library that is missing or broken, or a full disk, gives no mark instead of a low one."""

import errno
import io
import os
import shutil
import struct
import tempfile
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from support import get_codes, run_grader, write_variant
from support.sandbox import linux_only

from grader.errors import GraderError
from grader.load.octave.interpreter import read_value
from grader.worker.disk import require_disk_space

IMPORT, SIGMOID = "import numpy as np\n", "    return 1 / (1 + np.exp(-z))\n"
without_sympy = pytest.mark.skipif(bool(find_spec("sympy")), reason="needs a missing library")


def write_submission(directory, top_level="", statement="pass"):
    return write_variant(
        directory, (IMPORT, f"{IMPORT}{top_level}\n"), (SIGMOID, f"    {statement}\n{SIGMOID}")
    )


@without_sympy
@pytest.mark.parametrize(
    ("top_level", "statement"),
    [
        ("import sympy as sp", "sp.exp(1)"),
        ("from sympy.abc import x", "x + 1"),
        ("from sympy import *", "Symbol('x')"),
        ("import sympy\nONE = float(sympy.Integer(1))", "z = z * ONE"),
        ("from sympy import cacheit\n@cacheit\ndef one(): return 1", "one()"),
        ("", "import sympy.core; sympy.core.S(1)"),
        ("import importlib", "importlib.import_module('sympy')"),
    ],
)
def test_missing_library_gives_no_mark(tmp_path, grade, top_level, statement):
    with pytest.raises(GraderError, match=r"needs sympy, .*`pip install sympy`"):
        grade(write_submission(tmp_path, top_level, statement))


@pytest.mark.parametrize(
    "top_level", ["import sympy", "try:\n    import sympy\nexcept ImportError:\n    pass"]
)
def test_library_that_the_graded_code_does_not_need_is_ignored(tmp_path, grade, top_level):
    path = write_submission(tmp_path, top_level)
    path.write_text(path.read_text().replace("(2 * m)", "m"))
    assert grade(path)["score"] == 85


@pytest.mark.parametrize(
    "statement",
    [
        "import my_helpers; my_helpers.clip(z)",
        "from pandsa import Series; Series(z)",
        "from scipy.no_such_module import clip; clip(z)",
        "raise ModuleNotFoundError(name='pandas')",
    ],
)
def test_other_missing_module_costs_the_marks(tmp_path, grade, statement):
    report = grade(write_submission(tmp_path, statement=statement))
    assert (report["score"], set(get_codes(report))) == (0, {"missing-module"})


def test_library_that_fails_to_import_gives_no_mark(tmp_path):
    package = tmp_path / "site-packages" / "numba"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("raise ImportError('Numba needs NumPy 2.5 or less')")
    (tmp_path / "work").mkdir()
    path = write_submission(tmp_path / "work", "from numba import njit", "njit(abs)")
    result = run_grader("run", path, "--format", "json", env={"PYTHONPATH": str(package.parent)})
    assert (result.returncode, result.stdout) == (2, "")
    assert "needs numba, which is installed but cannot be imported (ImportError" in result.stderr


@linux_only
def test_library_that_maps_more_than_the_memory_limit_is_loaded_outside_it(tmp_path):
    package = tmp_path / "site-packages" / "torch"
    package.mkdir(parents=True)
    source = "import mmap\ncode = mmap.mmap(-1, 2**32, mmap.MAP_PRIVATE, prot=0)\nONE = 1"
    (package / "__init__.py").write_text(source)
    (tmp_path / "work").mkdir()
    statement = "z = z * torch.ONE; assert resource.getrlimit(resource.RLIMIT_AS)[1] > 0"
    path = write_submission(tmp_path / "work", "import resource, torch", statement)
    result = run_grader("run", path, env={"PYTHONPATH": str(package.parent)})
    assert result.returncode == 0, result.stdout + result.stderr


# The error of `write` comes from outside the submission's code, as that of a system call does.
FAILING_WRITE = """
import errno, os
from concurrent.futures import Future
def write():
    future = Future()
    future.set_exception(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    future.result()
"""


@pytest.mark.parametrize(
    "statement",
    ["write()", "try: write()\n    except OSError as error: raise RuntimeError(error)"],
    ids=["direct", "wrapped"],
)
def test_write_to_a_full_disk_gives_no_mark(tmp_path, grade, statement):
    with pytest.raises(GraderError, match="is full, so there is no mark"):
        grade(write_submission(tmp_path, FAILING_WRITE, statement))


def test_full_disk_error_that_the_submission_raises_scores_zero(tmp_path, grade):
    statement = "raise OSError('No space left on device')"
    assert grade(write_submission(tmp_path, statement=statement))["score"] == 0


def test_failure_without_an_errno_is_attributed_to_a_disk_that_is_full(monkeypatch):
    require_disk_space("/tmp/root/scratch", "truncated reply", is_octave=True)
    monkeypatch.setattr(shutil, "disk_usage", lambda directory: SimpleNamespace(free=0))
    require_disk_space("/tmp/root/scratch", "ZeroDivisionError", is_octave=False)
    with pytest.raises(GraderError, match="The disk of /tmp is full"):
        require_disk_space("/tmp/root/scratch", "truncated reply", is_octave=True)


def test_reply_that_octave_could_not_write_in_full_is_a_full_disk():
    reply = struct.pack("6d", ord("r"), 2, 1, 2, 1.0, 2.0)  # a 1×2 matrix
    assert read_value(io.BytesIO(reply)).tolist() == [[1, 2]]
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        read_value(io.BytesIO(reply[:-1]))


def test_disk_without_inodes_or_quota_is_full(monkeypatch):
    def exceed_quota(**options):
        raise OSError(errno.EDQUOT, "")

    monkeypatch.setattr(tempfile, "TemporaryFile", exceed_quota)
    with pytest.raises(GraderError, match="is full"):
        require_disk_space("/tmp/root/scratch", "Octave has exited", is_octave=True)
