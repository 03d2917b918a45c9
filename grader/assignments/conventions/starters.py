"""Recognizing the starter that a file was made from, whose contract settles the convention."""

from functools import cache
from pathlib import Path

from grader.assignments.conventions import choices
from grader.load.program import Signature
from grader.spec.calling import Option

STARTER_FUNCTION_NAME = "nnCostFunction"
# A line of a starter's instructions that is this long does not occur in other code by chance.
MIN_MARKER_LENGTH = 70
# From the instructions of the course's Python port, and of none of the Octave template's copies.
PYTHON_PORT_MARKER = "cost function and gradient for a two layer neural"


def is_from_starter(signature: Signature, source: str, parameter_count: int, starter: Path) -> bool:
    """Return whether the function, defined in `source`, has a starter's name and arguments.

    In Python it must also have some of the starter's instructions, since many learners translate
    the Octave template's signature and choose a convention of their own.
    """
    if signature.name != STARTER_FUNCTION_NAME or len(signature.parameters) != parameter_count:
        return False
    return signature.is_octave or any(marker in source for marker in _read_markers(starter))


def get_starter_options(signature: Signature) -> dict[str, list[Option]]:
    """Return the starter's convention, by the name of each choice."""
    row_major, column_major = choices.ORDER.options
    from_zero, _, from_one_in_column, *_ = choices.LABELS.options
    options = {
        choice.name: [choice.options[0]]
        for choice in (
            choices.PACKING,
            choices.EXAMPLES,
            choices.INPUT_SIZE_OFFSET,
            choices.USE_MATRICES,
            choices.USE_DATAFRAMES,
        )
    }
    if signature.is_octave:
        return options | {"order": [column_major], "labels": [from_one_in_column]}
    return options | {"order": [row_major], "labels": [from_zero]}


@cache
def _read_markers(starter: Path) -> list[str]:
    """Return the long lines of prose in `starter`: those that end no statement."""
    lines = (line.strip(' #"') for line in starter.read_text("utf-8").splitlines())
    prose = (line for line in lines if not line.endswith((")", "]", "):")))
    return [PYTHON_PORT_MARKER, *(line for line in prose if len(line) >= MIN_MARKER_LENGTH)]
