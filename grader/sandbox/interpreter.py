"""The command line and environment of the sandbox's child interpreters.

A child finds the same packages as the judge, but inherits almost none of its environment.
"""

import os
import site
import sys

from grader.paths import GRADER_DIRECTORY, PACKAGE_DIRECTORIES

# An interpreter or its libraries may be unable to start without these.
_INHERITED_VARIABLES = (
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "NPY_DISABLE_CPU_FEATURES",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "PROCESSOR_ARCHITECTURE",
    "PYTHONHOME",
    "SYSTEMROOT",
    *(["PATH"] if sys.platform == "win32" else []),  # Conda's DLLs are found through PATH.
)
_FIXED_VARIABLES = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # 2 MB heap pages, for fewer page faults
    "JOBLIB_MULTIPROCESSING": "0",  # scikit-learn would warn that it cannot create semaphores
    "LANG": "C.UTF-8",
    "MALLOC_ARENA_MAX": "1",  # each thread's arena would reserve 64 MB of the memory limit
    # Below these thresholds glibc reuses freed memory, so large temporaries cause no page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PATH": os.defpath,
    "PYTHONBREAKPOINT": "0",  # a worker has no terminal for a debugger
    # The default size of a thread pool, which on a large machine would exceed the thread limit.
    "PYTHON_CPU_COUNT": "4",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
# `grader` is loaded by location: its parent may be the current directory, which is not on the path.
# Imports create little garbage, so the collector is off until `main` enables it.
_BOOTSTRAP_TEMPLATE = """\
import gc, sys
gc.disable()
sys.path[:] = {search_path!a}
from importlib.machinery import PathFinder
spec = PathFinder.find_spec("grader", [{parent_directory!a}])
package = sys.modules["grader"] = type(sys)("grader")
package.__spec__, package.__path__ = spec, spec.submodule_search_locations
package.__file__, package.__package__ = spec.origin, "grader"
spec.loader.exec_module(package)
from {module_name} import main
main(*{arguments!a})
"""


def build_command(module_name: str, *arguments: object) -> list[str]:
    """Return a command that calls the module's `main(*arguments)`. Arguments must be literals."""
    code = _BOOTSTRAP_TEMPLATE.format(
        search_path=build_search_path(),
        parent_directory=os.path.dirname(GRADER_DIRECTORY),
        module_name=module_name,
        arguments=arguments,
    )
    return [sys.executable, "-c", code]


def build_environment(home_directory: str) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    if site.ENABLE_USER_SITE:
        user_site = {"PYTHONUSERBASE": site.getuserbase()}
    else:
        user_site = {"PYTHONNOUSERSITE": "1"}
    return _FIXED_VARIABLES | inherited | user_site | build_home_variables(home_directory)


def build_home_variables(directory: str) -> dict[str, str]:
    """Return the variables that make `directory` the home and the temporary directory."""
    return dict.fromkeys(("HOME", "TEMP", "TMP", "TMPDIR", "USERPROFILE"), directory)


def is_installation_entry(entry: str) -> bool:
    """Return whether the `sys.path` entry holds only the standard library or installed packages."""
    standard_library = os.path.dirname(os.__file__)
    return (
        os.path.basename(entry) in (*PACKAGE_DIRECTORIES, "lib-dynload")
        or entry in (standard_library, os.path.join(sys.base_prefix, "DLLs"))
        or (entry.endswith(".zip") and os.path.dirname(entry) == os.path.dirname(standard_library))
    )


def build_search_path() -> list[str]:
    """Return `sys.path` without the current directory, which may hold a learner's numpy.py."""
    entries = [os.path.normpath(entry) for entry in sys.path if os.path.isabs(entry)]
    return [
        entry
        for entry in entries
        if is_installation_entry(entry) or not _is_current_directory(entry)
    ]


def _is_current_directory(path: str) -> bool:
    return os.path.isdir(path) and os.path.samefile(path, os.curdir)
