"""Find the file of the submission that an import refers to, and keep one `Module` for each."""

import posixpath
import re
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from itertools import takewhile

from grader.load.cell import Cell
from grader.load.document import read_cells
from grader.load.program import ErrorInfo, LoadError, SourceFiles
from grader.load.python.module import Import, Module, Step
from grader.load.python.usage import DottedName

# These always mean the installed package, even if the learner has a file named `numpy.py`.
_UNSHADOWED_PACKAGES = ("numpy", "scipy")


class ModuleRegistry:
    """The modules of a submission.

    The worker can request files only during the load, so `add_module` reads every file that the
    module imports, even inside a function that is never called.
    """

    def __init__(self, files: SourceFiles, entry_path: str) -> None:
        self.modules: dict[str, Module] = {}
        self.load_errors: dict[Import, ErrorInfo] = {}
        self.written_files: dict[str, list[Cell]] = {}  # by path, from `%%writefile` cells
        self._files = files
        self._entry_path = entry_path
        self._modules_by_import: dict[Import, Module | None] = {}
        self._modules_by_step: dict[Step, Module] = {}
        self._submitted_imports: set[Import] = set()
        self._contents: dict[str, bytes | None] = {}
        self._search_directories: list[str] = []

    def add_module(self, module: Module) -> None:
        """Register `module` and, recursively, the submission's modules that it imports."""
        self.modules[module.path] = module
        self._search_directories += module.search_directories
        for name, cells in module.written_files.items():
            self.written_files[_join_relative(module.path, name)] = cells
        for step in module.steps:
            if step.imported is None or step.imported.attribute != "*":
                module.record_step(step)
            elif source := self._load_module(step.imported.drop_attribute()):
                module.record_star_import(step, source)
            else:
                module.star_imports.append(step.imported)
        # The histories also contain the steps into which `import *` was expanded.
        for steps in (module.steps, *module.history.values()):
            self._modules_by_step.update(dict.fromkeys(steps, module))
        for imported in module.imports:
            self._load_imported_modules(imported)

    def add_handout(self, module: Module) -> None:
        """Register the steps of a handout, which imports nothing from the submission."""
        for step in module.steps:
            module.record_step(step)
            self._modules_by_step[step] = module

    def read_module(self, path: str) -> Module | None:
        """Parse `path` without registering it. Return None if it is absent; raise `LoadError`."""
        if path in self.written_files:
            return Module(path, self.written_files[path])
        content = self._read_file(path)
        if content is None:
            return None
        return Module(path, read_cells(path, content) if content.strip() else [])

    def get_owner(self, step: Step) -> Module:
        return self._modules_by_step[step]

    def get_module(self, imported: Import) -> Module | None:
        return self._modules_by_import.get(imported.drop_attribute())

    def is_submitted(self, imported: Import) -> bool:
        """Return whether `imported` names a submitted module, or a package that contains one."""
        return imported.drop_attribute() in self._submitted_imports

    def resolve_import(
        self, imported: Import, attributes: DottedName = ()
    ) -> tuple[Module, DottedName] | None:
        """Return the module, and the dotted name in it, that `imported.attributes` refers to."""
        names = (imported.attribute, *attributes) if imported.attribute else attributes
        for index, name in enumerate(names):
            module = self.get_module(imported.extend_module(*names[:index]))
            # In a package's own `__init__.py`, `from . import name` refers to the file `name.py`.
            if module and name in module.history and module.path != imported.importer_path:
                return module, names[index:]
        return None

    def _load_imported_modules(self, imported: Import) -> None:
        """Load both `a` and `a.b`, if submitted, for `import a.b` and for `from a import b`."""
        module_import, attribute = imported.drop_attribute(), imported.attribute
        module = self._load_module(module_import, attribute)
        if module and attribute is None:
            for length in range(1, len(imported.module)):
                self._load_module(module_import.truncate_module(length))
        if attribute and attribute != "*" and not self.resolve_import(imported):
            self._load_module(module_import.extend_module(attribute))

    def _load_module(self, imported: Import, attribute: str | None = None) -> Module | None:
        if imported in self._modules_by_import:
            return self._modules_by_import[imported]
        self._modules_by_import[imported] = None
        path = self._find_module_path(imported, attribute)
        if path is None:
            return None
        try:
            module = self.modules.get(path) or self.read_module(path)
        except LoadError as error:
            self.load_errors[imported] = error.error_info
            return None
        self._modules_by_import[imported] = module
        for length in range(len(imported.module) + 1):
            self._submitted_imports.add(imported.truncate_module(length))
        if module and path not in self.modules:
            self.add_module(module)
        return module

    def _find_module_path(self, imported: Import, attribute: str | None) -> str | None:
        """Search beside the importer, beside the entry file, and then the whole submission."""
        importer_path, level, components, _ = imported
        if components[:2] == ("ipynb", "fs"):  # `ipynb.fs.full.name` imports `name.ipynb`
            components = components[3:]
        relative_stem = "/".join(components)
        if level or not components:
            stems = [_join_relative(importer_path, "../" * (level - 1) + relative_stem)]
        elif components[0] in _UNSHADOWED_PACKAGES:
            return None
        elif components[0] in sys.stdlib_module_names:
            # A file shadows a standard module only if it defines the imported function.
            path = _join_relative(importer_path, relative_stem + ".py")
            if attribute and path != importer_path and self._has_function(path, attribute):
                return path
            return None
        else:
            stems = [
                _join_relative(file, relative_stem) for file in (importer_path, self._entry_path)
            ]
        for stem in stems:
            for path in (stem + ".py", posixpath.normpath(stem + "/__init__.py")):
                if (level or path != importer_path) and self._has_file(path):
                    return path
        if not components or (not level and _is_installed(components[0])):
            return None
        return self._find_nearest_path(importer_path, components)

    def _find_nearest_path(self, importer_path: str, components: DottedName) -> str | None:
        """Return the best match in any directory, since the learner's `sys.path` is unknown."""
        *packages, name = components
        paths = (
            self._files.find_by_name(name + ".py")
            or [
                path
                for path in self._files.find_by_name("__init__.py")
                if _split_directories(path)[-1:] == [name]
            ]
            or self._files.find_by_name(name + ".ipynb")
        )
        importer_directories = _split_directories(importer_path)
        search_names = [
            re.split(r"[/\\]+", directory.strip("/\\ "))[-1]
            for directory in self._search_directories
        ]

        def rank_path(path: str) -> tuple[int, bool, int, str]:
            """Prefer matching package names, then a directory in `sys.path`, then proximity."""
            directories = _split_directories(path)
            package_match_count = _count_common_prefix(directories[::-1], packages[::-1])
            is_on_search_path = bool(directories) and any(
                search_name.endswith(directories[-1]) for search_name in search_names
            )
            common_count = _count_common_prefix(directories, importer_directories)
            distance = len(importer_directories) + len(directories) - 2 * common_count
            return -package_match_count, not is_on_search_path, distance, path

        candidates = (path for path in paths if path not in (importer_path, self._entry_path))
        return min(candidates, key=rank_path, default=None)

    def _has_function(self, path: str, name: str) -> bool:
        return f"def {name}(".encode() in (self._read_file(path) or b"")

    def _has_file(self, path: str) -> bool:
        return (
            path in self.written_files or path in self.modules or self._read_file(path) is not None
        )

    def _read_file(self, path: str) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = None if path.startswith("../") else self._files.read(path)
        return self._contents[path]


def _join_relative(file: str, relative_path: str) -> str:
    """Resolve `relative_path` against the directory of `file`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative_path))


def _split_directories(path: str) -> list[str]:
    return path.split("/")[:-1]


def _count_common_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    matches = (left == right for left, right in zip(first, second, strict=False))
    return sum(takewhile(bool, matches))


def _is_installed(package: str) -> bool:
    # Any directory on `sys.path` has a spec as a namespace package, but that spec has no origin.
    spec = PathFinder.find_spec(package)
    return spec is not None and spec.origin is not None
