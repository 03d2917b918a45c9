"""Replacements for the libraries that load, plot and train, while a call is being followed."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NoReturn, Self

import numpy as np

from grader.load.python.data_loaders import LOADER_METHODS, DataLoaders
from grader.load.python.importer import Importer
from grader.load.python.module import Import, Module
from grader.load.python.registry import ModuleRegistry

# Nothing that these packages do can change a function's arguments.
INERT_PACKAGES = {
    *("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "PIL", "IPython"),
    *("google", "grader"),
}
PROGRESS_MODULES = ("tqdm", "tqdm.auto", "tqdm.autonotebook", "tqdm.notebook")
INERT_BUILTINS = {"display", "get_ipython", "breakpoint"}
PROMPT_BUILTINS = {"input", "raw_input"}
MAX_PROMPTS = 100  # more come only from a loop that waits for a particular answer
SKLEARN_MODEL_MODULES = {"neural_network", "linear_model", "svm", "ensemble"}


class _Inert:
    """Accepts any attribute access, call, subscript and `with`."""

    def _return_self(self, *arguments: object, **keywords: object) -> Self:
        return self

    __call__ = __getitem__ = __enter__ = _return_self

    def __getattr__(self, name: str) -> Self:
        if name.startswith("__"):  # NumPy and `copy` probe for protocols
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[Self]:
        return iter((self, self))  # as in `width, height = image.size`

    def subplots(self, nrows: int = 1, ncols: int = 1, *_: object, **options: object) -> object:
        """Return as many axes as Matplotlib would, since a loop over them may do other work too."""
        axes = np.empty((nrows, ncols), object)
        axes.fill(self)
        return self, axes.squeeze()[()] if options.get("squeeze", True) else axes

    def __float__(self) -> float:
        return 1.0  # as in `lambda_ = float(input())`; no convention depends on such a number

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


class _PatchedModule:
    """A library's module, in which `stand_ins` replace some attributes, by their dotted names."""

    def __init__(self, name: str, stand_ins: Mapping[str, object]) -> None:
        self._name, self._stand_ins = name, stand_ins

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("_") and attribute != "__version__":  # `copy` probes for protocols
            raise AttributeError(attribute)
        name = f"{self._name}.{attribute}"
        value = self._stand_ins.get(name) or self._stand_ins.get(f"{self._name}.*")
        if value is None and any(other.startswith(f"{name}.") for other in self._stand_ins):
            value = _PatchedModule(name, self._stand_ins)
        if value is None:
            value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)  # a loop over the examples reads it again and again
        return value


class _ProgressBar(_Inert):
    """Yields the items of `iterable`, as tqdm does."""

    def __init__(self, iterable: Iterable[Any] = (), *_: object, **__: object) -> None:
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)


def _build_progress_range(*bounds: int, **_: object) -> _ProgressBar:
    return _ProgressBar(range(*bounds))


def _call_objectives(*arguments: Any, **keywords: Any) -> NoReturn:
    """Call each function that an optimizer was given twice, as the optimizer would."""
    keywords.pop("callback", None)
    values = [*arguments, *keywords.values()]
    start = keywords.get("x0", next((value for value in values if not callable(value)), None))
    tuples = (value for value in arguments if isinstance(value, tuple))
    extra_arguments = keywords.get("args", next(tuples, ()))
    for function in 2 * [*filter(callable, values)]:
        with suppress(Exception):
            function(np.array(start, dtype=float).ravel(), *extra_arguments)
    raise RuntimeError("training is not run")


class StandInImporter(Importer):
    """Imports as usual, except for the libraries that have stand-ins."""

    _prompt_count = 0

    def __init__(
        self,
        registry: ModuleRegistry,
        handouts: list[Module],
        read_global: Callable[[Module, str], object],
        loaders: DataLoaders,
    ) -> None:
        super().__init__(registry, handouts, read_global)
        self._open_file = loaders.open_file
        self._stand_ins: dict[str, object] = {
            "scipy.optimize.*": _call_objectives,
            **{name: getattr(loaders, method) for name, method in LOADER_METHODS.items()},
        }
        for module_name in PROGRESS_MODULES:
            self._stand_ins[f"{module_name}.*"] = _ProgressBar
            self._stand_ins[f"{module_name}.trange"] = _build_progress_range
        for module_name in PROGRESS_MODULES[1:]:
            self._stand_ins[module_name] = _PatchedModule(module_name, self._stand_ins)
        self._patched_packages = {name.partition(".")[0] for name in self._stand_ins}

    def import_value(self, imported: Import, is_in_try: bool) -> object:
        package = imported.module[0] if imported.module and not imported.level else ""
        if package in INERT_PACKAGES:
            return _Inert()
        if package == "sklearn" and SKLEARN_MODEL_MODULES & {*imported.module, imported.attribute}:
            raise RuntimeError("training is not run")
        if package not in self._patched_packages or self._is_local_import(imported):
            return super().import_value(imported, is_in_try)
        if package == "numpy":  # for submodules such as `numpy.matlib`
            super().import_value(imported, is_in_try)
        value: object = _PatchedModule(package, self._stand_ins)
        for name in filter(None, (*imported.module[1:], imported.attribute)):
            value = getattr(value, name)
        return value

    def read_fallback(self, module: Module, name: str) -> object:
        if name in PROMPT_BUILTINS:
            return self._answer_prompt
        if name == "open":
            return self._open_file
        return _Inert() if name in INERT_BUILTINS else super().read_fallback(module, name)

    def _answer_prompt(self, *_: object) -> _Inert:
        self._prompt_count += 1
        if self._prompt_count > MAX_PROMPTS:
            raise EOFError(f"input() was called more than {MAX_PROMPTS} times")
        return _Inert()
