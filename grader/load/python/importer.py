"""Execute an import from the submission, an installed package or a handout, in that order."""

import builtins
import importlib
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import ModuleType
from typing import NoReturn

from grader.load.python.errors import UnresolvedNameError
from grader.load.python.ipython import InertShell
from grader.load.python.module import Import, Module
from grader.load.python.parsing import remove_literals
from grader.load.python.registry import ModuleRegistry

# `import *` from these packages takes precedence, and may shadow a built-in such as `sum`. Other
# packages are not imported merely to check whether they shadow one.
_NUMERIC_PACKAGES = ("numpy", "math", "cmath")
# A print statement or `xrange`, neither of which runs in Python 3.
_PYTHON2_PATTERN = r"(?m)^[ \t]*print +['\"\w]|\bin xrange\("


def _reject_input(*_: object) -> NoReturn:
    raise EOFError("input() was called")


def _wrap_in_list(function: Callable[..., Iterable[object]]) -> Callable[..., list[object]]:
    return lambda *arguments, **keywords: list(function(*arguments, **keywords))


_BUILTIN_OVERRIDES: dict[str, object] = {
    "input": _reject_input,
    "display": print,  # a built-in of IPython
    "get_ipython": InertShell,
    "xrange": range,  # a built-in of Python 2
    "exit": sys.exit,
    "quit": sys.exit,
}
_PYTHON2_BUILTINS = {
    function.__name__: _wrap_in_list(function) for function in (filter, map, range, zip)
}


class Importer:
    """Provides the values of imports, and of names that a module does not assign.

    `read_global(module, name)` evaluates a global of the submission or of a handout.
    """

    def __init__(
        self,
        registry: ModuleRegistry,
        handouts: list[Module],
        read_global: Callable[[Module, str], object],
    ) -> None:
        self._registry = registry
        self._handouts = handouts
        self._read_global = read_global

    def import_value(self, imported: Import, is_in_try: bool) -> object:
        """Return the module or attribute that `imported` binds."""
        attribute = imported.attribute
        if attribute is None:
            return self._import_module(imported, is_in_try)
        if self._is_local_import(imported):
            return self._read_attribute(imported.drop_attribute(), attribute, ImportError)
        module_name = ".".join(imported.module)
        try:
            module = builtins.__import__(module_name, fromlist=[attribute])
        except ModuleNotFoundError:
            with suppress(KeyError):
                return self._read_handout_global(attribute)
            raise
        try:
            return getattr(module, attribute)
        except AttributeError:
            message = f"cannot import name {attribute!r} from {module_name!r}"
            raise ImportError(message, name=module_name) from None

    def read_fallback(self, module: Module, name: str) -> object:
        """Return the value of a `name` that `module` does not assign, or raise KeyError."""
        if name in _BUILTIN_OVERRIDES:
            return _BUILTIN_OVERRIDES[name]
        with suppress(KeyError):
            return self.read_star_import(module, name)
        if name in _PYTHON2_BUILTINS and _is_python2(module):
            return _PYTHON2_BUILTINS[name]
        if hasattr(builtins, name):
            return getattr(builtins, name)
        with suppress(KeyError):
            return self._read_handout_global(name)
        return self._create_handout_proxy(name)

    def build_undefined_name_error(self, module: Module, name: str) -> Exception:
        """Return the error of an `import *` that might have provided `name`, or a NameError."""
        for star_import in module.star_imports:
            module_name = ".".join(star_import.module)
            try:
                if star_import.level or self._is_local_import(star_import):
                    return ModuleNotFoundError(name=module_name)
                importlib.import_module(module_name)
            except (ImportError, UnresolvedNameError) as error:
                return error
            # Old versions of SciPy re-exported all of NumPy.
            if module_name == "scipy" and hasattr(importlib.import_module("numpy"), name):
                return AttributeError(f"module 'scipy' has no attribute {name!r}")
        return NameError(f"name {name!r} is not defined", name=name)

    def create_import_function(self, importer_path: str) -> Callable[..., object]:
        """Return the `__import__` for those import statements of a file that are not steps."""

        def import_name(
            name: str,
            globals: Mapping[str, object] | None = None,
            locals: Mapping[str, object] | None = None,
            fromlist: Sequence[str] | None = (),
            level: int = 0,
        ) -> object:
            imported = Import(importer_path, level, tuple(name.split(".")) if name else ())
            if self._is_local_import(imported):
                return self._create_proxy(imported if fromlist else imported.truncate_module(1))
            try:
                return builtins.__import__(name, fromlist=fromlist or ())
            except ModuleNotFoundError:
                with suppress(KeyError):  # raised if no handout can replace the module
                    if fromlist:
                        self._read_handout_global(fromlist[0])
                    else:
                        self._create_handout_proxy(name)
                    return self._create_proxy(imported)
                raise

        return import_name

    def _is_local_import(self, imported: Import) -> bool:
        """Return whether `imported` refers to the submission. Raise if its file is unreadable."""
        if error_info := self._registry.load_errors.get(imported.drop_attribute()):
            raise UnresolvedNameError(error_info)
        return imported.level > 0 or self._registry.is_submitted(imported)

    def _import_module(self, imported: Import, is_in_try: bool) -> ModuleType:
        if self._is_local_import(imported):
            return self._create_proxy(imported)
        try:
            module = importlib.import_module(".".join(imported.module))
        except ModuleNotFoundError as error:
            # Inside `try`, the error must be raised now, so that the `except` clause applies.
            if is_in_try or error.name != imported.module[0]:
                raise
            # Defer the error: a handout may provide every attribute that the code reads.
            return self._create_proxy(imported)
        self._import_submodules(module)
        return module

    def _import_submodules(self, package: ModuleType) -> None:
        """Import the submodules of `package` that any module of the submission imports.

        As in Python, `import numpy.matlib` in one file makes `np.matlib` available in all.
        """
        attributes = dir(package)  # includes the submodules that SciPy loads on first access
        for module in self._registry.modules.values():
            for _, level, components, attribute in module.imports:
                if attribute and len(components) == 1:
                    components = (*components, attribute)
                is_submodule = (
                    not level and len(components) > 1 and components[0] == package.__name__
                )
                if is_submodule and components[1] not in attributes:
                    with suppress(ImportError), warnings.catch_warnings(action="ignore"):
                        importlib.import_module(".".join(components))

    def _create_proxy(self, imported: Import) -> ModuleType:
        """Return a module object whose attributes are evaluated on access."""

        def get_attribute(name: str) -> object:
            if name.startswith("__"):
                raise AttributeError(name)
            return self._read_attribute(imported, name, AttributeError)

        proxy = ModuleType(".".join(imported.module))
        vars(proxy)["__getattr__"] = get_attribute
        return proxy

    def _create_handout_proxy(self, name: str) -> ModuleType:
        """Return a proxy for the handout `name`.py, or raise KeyError."""
        if not any(handout.path.endswith(f"/{name}.py") for handout in self._handouts):
            raise KeyError(name)
        return self._create_proxy(Import("", 0, (name,)))

    def _read_attribute(self, imported: Import, name: str, error_type: type[Exception]) -> object:
        """Return `name` from a submitted or missing module. Raise `error_type` if it lacks it."""
        if target := self._registry.resolve_import(imported, (name,)):
            return self._read_global(target[0], name)
        submodule = imported.extend_module(name)
        if self._registry.is_submitted(submodule):
            return self._create_proxy(submodule)
        with suppress(KeyError):
            return self._read_handout_global(name)
        module = self._registry.get_module(imported)
        if module is None:
            missing_import = submodule if self._registry.is_submitted(imported) else imported
            missing_name = ".".join(missing_import.module) or name
            raise ModuleNotFoundError(f"No module named {missing_name!r}", name=missing_name)
        with suppress(KeyError):
            return self.read_star_import(module, name)
        raise error_type(f"{module.path} does not define `{name}`")

    def read_star_import(self, module: Module, name: str, is_numeric_only: bool = False) -> object:
        """Return `name` from an `import *` of an installed package, or raise KeyError."""
        is_numeric_only = is_numeric_only or hasattr(builtins, name)
        latest_first = module.star_imports[::-1]
        for star_import in sorted(latest_first, key=_is_numeric, reverse=True):
            if star_import.level or (is_numeric_only and not _is_numeric(star_import)):
                continue
            with suppress(ImportError, AttributeError):
                package = importlib.import_module(".".join(star_import.module))
                if name in getattr(package, "__all__", [name]):
                    return getattr(package, name)
        raise KeyError(name)

    def _read_handout_global(self, name: str) -> object:
        """Return a `name` that a handout defines, and does not just import, or raise KeyError."""
        for handout in self._handouts:
            if any(not step.imported for step in handout.history.get(name, [])):
                return self._read_global(handout, name)
        raise KeyError(name)


def _is_numeric(imported: Import) -> bool:
    return not imported.level and imported.module[0] in _NUMERIC_PACKAGES


def _is_python2(module: Module) -> bool:
    texts = (cell.text for cell in module.cells if re.search(_PYTHON2_PATTERN, cell.text))
    return any(re.search(_PYTHON2_PATTERN, remove_literals(text)) for text in texts)
