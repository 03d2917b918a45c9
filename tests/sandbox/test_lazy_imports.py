"""Lazy imports in a confined worker, where they resolve after the confinement is applied."""

import contextlib

import pytest
from support.sandbox import WITHOUT_FORK, Account, Judge, linux_only, open_judge

from grader.sandbox.launcher import OCTAVE_MODULES, PYTHON_MODULES

# Resolves each pending lazy import in `module_names`, and reports those that fail.
RESOLVE_LAZY_IMPORTS = """
import sys, types

def resolve_lazy_imports(module_names):
    resolved, failures = [], []
    for module_name in module_names:
        module = sys.modules[module_name]
        for name, value in list(vars(module).items()):
            if type(value) is types.LazyImportType:
                try:
                    getattr(module, name)
                    resolved.append(f"{module_name}.{name}")
                except Exception as error:
                    failures.append(f"{module_name}.{name}: {error!r}")
    return {"resolved": resolved, "failures": failures}
"""
# Imports each top-level module of the standard library that has a `lazy` statement.
IMPORT_MODULES_WITH_LAZY_IMPORTS = """
import importlib, os, pathlib

for name in sys.stdlib_module_names:
    base = pathlib.Path(os.__file__).with_name(name)
    for path in (base.with_suffix(".py"), base / "__init__.py"):
        if path.is_file() and b"\\nlazy " in path.read_bytes():
            importlib.import_module(name)
import concurrent.futures, ctypes.util
"""


@pytest.fixture(scope="module", params=["current user", "unprivileged user"])
def judge(request):
    with open_judge(unprivileged=request.param == "unprivileged user") as judge:
        yield judge


@linux_only
def test_lazy_imports_of_the_standard_library_resolve(judge):
    source = RESOLVE_LAZY_IMPORTS + IMPORT_MODULES_WITH_LAZY_IMPORTS
    source += """
names = [name for name in sys.modules if name.partition(".")[0] in sys.stdlib_module_names]
result = resolve_lazy_imports(names)
"""
    execution = judge.run_code(source)
    assert "files" in execution.protections
    assert execution.result["failures"] == []
    assert "concurrent.futures.ThreadPoolExecutor" in execution.result["resolved"]


@linux_only
def test_numpy_submodules_load_on_first_use(judge):
    source = f"""{RESOLVE_LAZY_IMPORTS}
import numpy

assert "numpy.polynomial" not in sys.modules
for name in dir(numpy):
    getattr(numpy, name)  # NumPy defers most submodules with a module-level __getattr__.
assert "numpy.polynomial" in sys.modules
result = resolve_lazy_imports([name for name in sys.modules if name.startswith("numpy")])
"""
    assert judge.run_code(source).result["failures"] == []


@pytest.mark.parametrize("prelude", ["", WITHOUT_FORK], ids=["default backend", "spawn backend"])
@pytest.mark.parametrize(
    ("statement", "expression", "expected_error"),
    [
        ("lazy import grader.sandbox.excerpt as excerpt", "excerpt", "ModuleNotFoundError"),
        (
            "lazy from grader.sandbox.excerpt import OutputExcerpt",
            "OutputExcerpt",
            "ModuleNotFoundError",
        ),
        ("lazy from grader.sandbox import excerpt", "excerpt", "ImportError"),
    ],
    ids=["import module", "from module", "from package"],
)
def test_lazy_import_of_a_grader_module_raises_unless_the_policy_preloads_it(
    prelude, statement, expression, expected_error
):
    with contextlib.closing(Account()) as account:
        account.write_file(
            "modules/deferred.py", f"{statement}\ndef get_value(): return {expression}"
        )
        with contextlib.closing(Judge(account, prelude, preload=["deferred"])) as judge:
            source = "import deferred; deferred.get_value()"
            for confine in (True, False):
                assert judge.run_code(source, confine=confine).result == {"raised": expected_error}
            assert judge.run_code(source, imports=["grader.sandbox.excerpt"]).result is None


def test_modules_that_run_in_a_worker_have_no_unresolvable_lazy_import():
    """At run time, such an ImportError could be caught and reported as the learner's."""
    # `grader` itself is exempt: it exports the judge's public API lazily.
    source = f"""{RESOLVE_LAZY_IMPORTS}
result = resolve_lazy_imports([name for name in sys.modules if name.startswith("grader.")])
"""
    with (
        contextlib.closing(Account()) as account,
        contextlib.closing(Judge(account, preload=["grader.worker.serve"])) as judge,
    ):
        execution = judge.run_code(source, imports=[*PYTHON_MODULES, *OCTAVE_MODULES])
    assert execution.result["failures"] == []
