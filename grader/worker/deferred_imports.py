"""Importing this module defers every later import of a library until its first use.

A fork server for Octave imports it first, so that a worker imports NumPy while Octave starts.
A process that runs a Python submission must not import it.
"""

import ctypes
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from grader.sandbox.launcher import PYTHON_MODULES


def _map_numpy_libraries() -> None:
    """Load the BLAS that NumPy links to, which may be in a directory that a worker cannot read."""
    package = find_spec("numpy")
    assert package and package.origin
    core_directory = str(Path(package.origin).with_name("_core"))
    if extension := PathFinder.find_spec("_multiarray_umath", [core_directory]):
        ctypes.CDLL(extension.origin)


def _is_deferred(importer: str | None, module_name: str, names: tuple[str, ...] | None) -> bool:
    """Our own modules are imported at once, since a confined worker cannot import them."""
    return module_name.partition(".")[0] != "grader" or module_name in PYTHON_MODULES


if sys.platform == "linux":
    _map_numpy_libraries()
    sys.set_lazy_imports_filter(_is_deferred)
    sys.set_lazy_imports("all")
else:  # On Windows, only NumPy's own code can find its libraries.
    import_module("grader.lazy_numpy")
