"""The interface of a loaded submission, common to Python and Octave.

The records contain only plain values, because they are sent between the worker and the judge.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from grader.location import SourceLocation

# Limits on following the learner's own calls.
MAX_DRIVERS = 3
MAX_FOLLOWED_CALLS = 8
MAX_SENT_ARRAY_SIZE = 60_000  # one-hot targets fit; of a larger array, only the corners are sent

COMPOSITION_SUFFIX = " with forward pass"  # of a `Signature.key`

FLOOR_DIVISION_ADVICE = "Use `//`."  # ends the message of an error with an earlier cause

# What stands in for the MAT files that a program loads: their variables, by a regex for the name.
type DataFiles = Mapping[str, Mapping[str, Any]]


class SourceFiles(Protocol):
    """The source files under the submission root. Paths are relative, with forward slashes."""

    def read(self, path: str) -> bytes | None:
        """Return the content of `path`, or None if it does not exist or access is denied."""

    def list_siblings(self, path: str) -> list[str]:
        """Return the source files in the same directory as `path`."""

    def find_by_name(self, file_name: str) -> list[str]:
        """Return the source files named `file_name`, in any directory under the root."""

    def find_importers(self, path: str) -> list[str]:
        """Return the files near `path` that import it or, in Octave, mention its name."""


class LoadRequest(NamedTuple):
    """What the assignment requires from a submission, and what it can provide."""

    function_names: list[str]  # the graded functions, in the assignment's spelling
    handouts: dict[str, str]  # file name -> source text, for the files that the course provides
    injectable_globals_pattern: str  # fully matches the names of globals that the judge can set
    layer_methods: Sequence[tuple[str, str]] = ()  # by class and name; `call` takes their instance
    # Known matches of the pattern. A submission that uses no other name never compiles it (4 ms).
    usual_injectable_names: Sequence[str] = ()

    def is_injectable_name(self, name: str) -> bool:
        return name in self.usual_injectable_names or bool(
            re.fullmatch(self.injectable_globals_pattern, name)
        )


class Signature(NamedTuple):
    """What static analysis found out about one of the learner's functions."""

    name: str  # "cost", or "Model.cost" for a method
    parameters: list[str]  # in the order of the `arguments` of `Program.call`
    defaults: dict[str, str]  # parameter -> source text of its default value
    # The injectable globals that the function reads, directly or through its callees.
    data_globals: list[str]  # those without a fixed value, such as data loaded from a file
    constant_globals: list[str]  # those with a fixed value
    callees: list[str]  # the learner's functions that it references, transitively
    location: SourceLocation
    # Parameter -> the string literals that it is compared with, as in `if mode == "cost"`.
    mode_strings: Mapping[str, Sequence[str]] = {}
    dataframe_parameters: Sequence[str] = ()  # the parameters that it uses as pandas objects
    lookup_keys: Sequence[str] = ()  # the string subscripts that it or its callees read
    # Its own parameters that the program computes by a forward pass. `parameters` has the inputs of
    # that pass in their place.
    computed_parameters: Sequence[str] = ()
    declared: Signature | None = None  # with `computed_parameters`: the function without that pass
    is_composition_assumed: bool = False  # the program runs that pass only on a subset, or never
    # Those of `data_globals` that it may change, and the first statement that does.
    mutated_globals: Mapping[str, SourceLocation] = {}
    # In Python: the global variables that it or its callees name, and its constructor's parameters.
    # The judge can set these too, even if their names are not injectable.
    free_variables: Sequence[str] = ()
    has_unknown_constructor: bool = False  # a required parameter of it has no injectable name

    @property
    def key(self) -> str:
        """The `name` argument of `Program.call`."""
        return self.name + COMPOSITION_SUFFIX if self.computed_parameters else self.name

    @property
    def is_octave(self) -> bool:
        return self.location.file.lower().endswith(".m")

    def format_entry(self, name: str, index: Iterable[int]) -> str:
        """Format a zero-based `index` in the function's language: `W[0, 2]` or `W(1, 3)`."""
        first_index = 1 if self.is_octave else 0
        subscripts = ", ".join(str(coordinate + first_index) for coordinate in index)
        if not subscripts:
            return name
        return f"{name}({subscripts})" if self.is_octave else f"{name}[{subscripts}]"


UNSET_TYPE_NAME = "unset"  # of an Octave global that nothing has assigned


class ObservedValue(NamedTuple):
    """An argument or a global, as the learner's program computes it."""

    type_name: str
    # The remaining fields are set only for a number or a numeric array.
    shape: tuple[int, ...] = ()
    dtype: str = ""
    entries: Any = None  # a float array of all its entries or, if it is large, of its corners
    location: SourceLocation | None = None  # for a global, the statement that last changed it
    # For a matrix: the sums of squares that identify a sample of its examples.
    fingerprints: Any = None
    reshape_order: str = ""  # for a matrix: see `find_reshape_order`


class ObservedCall(NamedTuple):
    """One of the learner's own calls of a function. `arguments` is empty if it was not reached."""

    location: SourceLocation | None  # None for the globals of a function that no call reaches
    arguments: Mapping[str, ObservedValue]  # by parameter
    global_values: Mapping[str, ObservedValue]  # of the globals that the function reads
    # It raised, or depends on training or on a file without a stand-in.
    is_unfollowable: bool = False
    is_by_optimizer: bool = False  # it is in code that never runs, and would pass a flat vector
    lacks_data: bool = False  # the program loads a file for which there is no stand-in
    error: ErrorInfo | None = None  # why it is unfollowable, if it raised
    has_assumed_data: bool = False  # set by the judge: the format of a data file was a guess
    constructor_arguments: Mapping[str, ObservedValue] = {}  # of a method's instance, by parameter


class ErrorInfo(NamedTuple):
    """A serializable description of a failure to load or call the learner's code."""

    code: str  # a finding code
    message: str
    frames: list[SourceLocation]  # only those in the learner's code, outermost first
    offsets: Sequence[int] = ()  # each frame's bytecode offset, to order errors on the same line
    is_scalar_conversion: bool = False  # an array was given where a number is needed
    # For "missing-module": the top-level module and, if it is installed, what its import raised.
    module_name: str = ""
    import_failure: str = ""
    is_explicit: bool = False  # it originates in a `raise` statement of the learner's Python code


class LoadError(Exception):
    """A file cannot be loaded at all, as opposed to having a syntax error in one statement."""

    def __init__(self, error_info: ErrorInfo) -> None:
        super().__init__(error_info.message)
        self.error_info = error_info


class Program(Protocol):
    """A loaded submission."""

    functions: list[Signature]  # in order of definition, those of the entry file first
    syntax_errors: list[ErrorInfo]  # one for each statement that was skipped
    sources: Mapping[tuple[str, int | None], str]  # (file, cell number) -> source text

    def call(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        """Set `injected_globals`, then call the function `name` with `arguments`."""

    def follow_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        """Return the program's own calls of the function `name`, with `data_files` as its data."""

    def describe_error(self, error: BaseException) -> ErrorInfo:
        """Describe an exception that `call` raised."""
