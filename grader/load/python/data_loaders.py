"""Stand-ins for the functions that read a data file. They return the assignment's data."""

import importlib
import io
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from grader.arrays import copy_column_major
from grader.load.program import DataFiles
from grader.load.python.usage import DottedName

# The method of `DataLoaders` for each library function.
LOADER_METHODS = frozendict(
    {
        "scipy.io.loadmat": "load_mat_file",
        "scipy.io.matlab.loadmat": "load_mat_file",
        "numpy.load": "load_stored_value",
        "pickle.load": "load_stored_value",
        "numpy.loadtxt": "load_text_array",
        "numpy.genfromtxt": "load_text_array",
        "pandas.read_csv": "load_table",
    }
)
_LOADER_NAMES = {"open", *(name.rpartition(".")[2] for name in LOADER_METHODS)}
_LOAD_OWNERS = ((), ("np",), ("numpy",), ("pickle",), ("pkl",))  # not `torch.load` or `json.load`
# With one of these, what is read depends on a layout of the file that is unknown.
_LAYOUT_OPTIONS = {"usecols", "unpack", "index_col", "converters", "names", "chunksize"}


def has_loader_stand_in(callee: DottedName) -> bool:
    if callee[-1] == "open":
        return len(callee) == 1
    return callee[-1] in _LOADER_NAMES and (callee[-1] != "load" or callee[:-1] in _LOAD_OWNERS)


class _OpenedFile(io.RawIOBase):
    """Carries a file's name to a loader. Any direct read or write raises."""

    def __init__(self, name: object) -> None:
        self.name = name

    def __str__(self) -> str:
        return str(self.name)


class DataLoaders:
    def __init__(self, data_files: DataFiles) -> None:
        self._data_files = data_files
        self.has_unknown_file = False  # the program has asked for a file without a stand-in

    def open_file(self, file: object, *_: object, **__: object) -> _OpenedFile:
        return _OpenedFile(file)

    def load_mat_file(self, file_name: object, *_: object, **options: object) -> dict[str, Any]:
        convert: Any = np.squeeze if options.get("squeeze_me") else np.atleast_2d
        return {name: convert(array) for name, array in self._find_variables(file_name).items()}

    def load_stored_value(self, file: object, *_: object, **__: object) -> object:
        """Return the array of a .npy file, or the mapping of a .npz file or a pickle."""
        variables = self._find_variables(file)
        return next(iter(variables.values())) if len(variables) == 1 else variables

    def load_text_array(self, fname: object, dtype: Any = float, **options: object) -> object:
        array = self._find_array(fname, options).squeeze().astype(dtype or float)
        return array.reshape(len(array), -1) if options.get("ndmin") == 2 else array

    def load_table(self, filepath_or_buffer: object, *_: object, **options: object) -> object:
        array = self._find_array(filepath_or_buffer, options)
        dtype = options.get("dtype", float if array.dtype.kind == "f" else int)
        return importlib.import_module("pandas").DataFrame(array, dtype=dtype, copy=True)

    def _find_array(self, file: object, options: Mapping[str, object]) -> Any:
        array, *others = self._find_variables(file).values()
        if others or options.keys() & _LAYOUT_OPTIONS:
            raise OSError(f"the columns of {file} are unknown")
        return array

    def _find_variables(self, file: object) -> dict[str, Any]:
        """Return fresh arrays in loadmat's column-major layout. A large read-only one is shared."""
        name = PureWindowsPath(str(file)).name  # it splits at both kinds of slash
        for pattern, variables in self._data_files.items():
            if re.search(pattern, name):
                return {
                    variable: copy_column_major(array) if array.flags.writeable else array
                    for variable, array in variables.items()
                }
        self.has_unknown_file = True
        raise FileNotFoundError(name)
