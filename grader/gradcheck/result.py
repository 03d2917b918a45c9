"""The result of a gradient check."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

type Verdict = Literal["right", "wrong", "unsure"]
type Index = int | tuple[int, ...]


class BlockCheck(NamedTuple):
    """The result for one array of x. The fields after `name` are as in `GradientCheck`."""

    name: str
    verdict: Verdict
    reason: str
    message: str = ""
    resolution: float = math.inf
    index: Index | None = None  # type: ignore[assignment]  # shadows tuple.index
    expected: float | None = None
    given: float | None = None
    factor: float | None = None

    def __bool__(self) -> bool:
        return self.verdict == "right"


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """The result of `check_gradient` or `check_layer`. It is true only if the verdict is "right".

    Attributes:
        verdict: "right", "wrong" or "unsure".
        reason: a machine-readable code. For "right": "agrees" or "slight". For "wrong": "entry",
            "entries", "factor", "swap", "order", "flat", "shape" or "unlocated". For "unsure":
            "kink", "noise", "stationary", "domain", "symmetric" or "nondeterministic".
        message: the explanation, which `str(result)` returns.
        evaluations: the number of points at which f was evaluated.
        resolution: the smallest absolute error in a single entry that the check detects.
        block: the key, index or path of the first wrong array, if x contains several arrays.
        index: the index of a wrong entry in that array: an int if it is 1-D, else a tuple.
        expected: the estimated partial derivative of f at that entry.
        given: the value of the gradient at that entry.
        factor: given / expected, if one ratio explains the whole gradient or the whole block.
        blocks: the result for each array that was checked.
        file, line: the position of the statement that computes the first wrong value.
    """

    verdict: Verdict
    reason: str
    message: str
    evaluations: int
    resolution: float = math.inf
    block: Hashable | None = None
    index: Index | None = None
    expected: float | None = None
    given: float | None = None
    factor: float | None = None
    blocks: tuple[BlockCheck, ...] = ()
    file: str | None = None
    line: int | None = None

    def __bool__(self) -> bool:
        return self.verdict == "right"

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"<GradientCheck {self.verdict}: {self.message}>"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """Display the message in IPython and in notebooks."""
        printer.text(self.message)


def round_up_resolution(resolution: float) -> float:
    """Round up to one significant digit, so that a message never overstates the accuracy."""
    if not 1e-300 < resolution < math.inf:
        return resolution
    unit = 10.0 ** math.floor(math.log10(resolution))
    return math.ceil(resolution / unit) * unit
