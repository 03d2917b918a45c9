"""The result of grading one submission. Every output format is a pure function of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from grader.arrays import Array
from grader.errors import GraderError
from grader.location import SourceLocation

type Status = Literal["pass", "fail", "missing", "error"]
type Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Measurement:
    """One number of the submission, and the reference's."""

    name: str  # an output such as "J", or an entry such as "dW[3, 0]"
    got: float
    expected: float
    probe: str  # the probe's label

    def format_numbers(self) -> tuple[str, str]:
        """Return `got` and `expected` to six decimals, or to six digits if very small or large."""
        numbers = self.got, self.expected
        is_moderate = all(1e-3 <= abs(number) < 1e9 or not number for number in numbers)
        is_integral = all(number.is_integer() for number in numbers)
        format_spec = ".6f" if is_moderate and not is_integral else ".6g"
        return format(self.got, format_spec), format(self.expected, format_spec)


@dataclass(frozen=True)
class PartResult:
    id: str
    title: str
    status: Status
    score: float
    max_score: float
    measurement: Measurement | None = None
    detail: str = ""  # which outputs are wrong, and in which region
    follows: str | None = None  # the id of the part whose cause alone makes this one fail
    hidden: bool = False  # only this record tells of the part: no other field of a Report does


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    hint: str = ""
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    source: str = ""  # the text of the line
    trace: str = ""  # which values are correct, and which is the first wrong one
    frames: tuple[SourceLocation, ...] = ()  # an exception's frames in the submission, outer first
    parts: tuple[str, ...] = ()  # the ids of the parts that it costs, the root cause's first


@dataclass(frozen=True)
class ConsistencyCheck:
    """The submission's gradient, compared with finite differences of its own cost."""

    verdict: Literal["right", "wrong", "unsure"]
    message: str
    evaluations: int = 0
    resolution: float | None = None


@dataclass(frozen=True)
class ErrorMap:
    """A gradient array of the submission and of the reference, for a heat map."""

    name: str
    part: str
    probe: str
    # `==` on arrays gives no bool. A part's measurement and findings already compare the values.
    actual: Array = field(compare=False)
    expected: Array = field(compare=False)
    tolerance: float


@dataclass(frozen=True)
class Report:
    assignment: str
    submission: str
    seed: int
    parts: tuple[PartResult, ...]
    findings: tuple[Finding, ...] = ()
    conventions: tuple[str, ...] = ()
    gradient_check: ConsistencyCheck | None = None
    notes: tuple[str, ...] = ()  # which data and weights were used
    protections: tuple[str, ...] | None = None  # None if no sandbox ran the submission
    strict: bool = False
    printed: str = ""  # an excerpt of the submission's output
    # The text of each (file, cell) that a finding points into.
    sources: Mapping[tuple[str, int | None], str] = frozendict()
    error_maps: tuple[ErrorMap, ...] = ()
    assumptions: tuple[str, ...] = ()  # those of `conventions` that only a search has settled

    @property
    def has_mark(self) -> bool:
        """False for the result of `build_unmarked_report`, whose score must not be shown."""
        return bool(self.parts)

    @property
    def score(self) -> float:
        return sum(part.score for part in self.parts)

    @property
    def max_score(self) -> float:
        return sum(part.max_score for part in self.parts)

    def without_hidden_parts(self) -> Report:
        return replace(self, parts=tuple(part for part in self.parts if not part.hidden))


def build_unmarked_report(assignment_name: str, submission: str, error: GraderError) -> Report:
    """Return a report without parts, whose only finding says why there is no mark."""
    return Report(assignment_name, submission, 0, (), (Finding(error.code, "error", str(error)),))
