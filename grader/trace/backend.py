"""What a language provides so that its code can be traced, and run again with one change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from grader.arrays import Array
from grader.location import SourceLocation

RESULT_NAME = ""  # the name of the values that a `return` statement computes


class Substitution(NamedTuple):
    """Values to put in place of those that one statement assigns.

    The keys of `values` are names as the trace has them. After the statement assigns a name for the
    k-th time, the whole variable is set to its k-th array, whatever the shape of either. Later
    assignments are left alone. An error in the statement is ignored if an array takes its place.
    """

    location: SourceLocation
    values: Mapping[str, Sequence[Array]]


class EditKind(IntEnum):
    """How an edit changes a statement. The lower kinds are the stronger evidence of a fault."""

    REPLACEMENT = 0  # of an operator, a constant, a slice, a function or a name
    UNUSED_VARIABLE = 1  # it inserts an operation with a variable that nothing reads
    REMOVAL = 2  # of an operand, a call or the statement
    RESHAPING = 3  # it inserts a transpose, a slice, an axis or the like
    INSERTION = 4  # of a sign, a constant or a call
    OTHER_VARIABLE = 5  # it brings in any other variable
    EXCHANGE = 6  # of two variables, wherever the statement has them
    OMITTED_VARIABLE = 7  # it inserts an operation with any variable
    OMITTED_MATRIX = 8  # it inserts a matrix product with any variable
    OMITTED_EXPRESSION = 9  # it inserts an operation with an item, a slope or the like
    OMITTED_CALL = 10  # of a function that the other kinds leave out


OMISSION_KINDS = tuple(kind for kind in EditKind if kind >= EditKind.OMITTED_VARIABLE)


class EditRequest(NamedTuple):
    """Asks for the edits of one statement that are of these `kinds`."""

    location: SourceLocation
    kinds: Sequence[int]
    start: int  # the range of their indices
    stop: int
    max_size: int  # the call is abandoned if the statement gives a value with more entries


class Edit(NamedTuple):
    kind: EditKind
    line: int  # of the changed text, which may be below the statement's first


class Recording(Protocol):
    def build_record(self) -> dict[str, Any] | None:
        """Return plain values for `parse_trace`, or None if the trace exceeded a limit."""


class TraceBackend(Protocol):
    """Serves one batch of requests. A change applies until its iterator is advanced."""

    def record(
        self, has_mutated_arguments: Callable[[], object]
    ) -> AbstractContextManager[Recording]:
        """Trace the call within the block."""

    def replace_size(self, old_size: int, new_size: int) -> AbstractContextManager[None]:
        """Within the block, each constant `old_size` in the code is `new_size`."""

    def iter_substitutions(self, substitutions: Sequence[Substitution]) -> Iterator[None]:
        """Apply each of `substitutions` in turn. All are at one location."""

    def iter_edits(self, request: EditRequest) -> Iterator[Edit]:
        """Apply each requested edit in turn. A language need not have any."""
