"""An assignment and its parts."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from grader.arrays import Inputs
from grader.spec.draw import Draw
from grader.spec.errors import (
    AssignmentValidationError,
    get_instructor_code,
    require_known_names,
    require_list,
    require_type,
    wrap_assignment_errors,
)
from grader.spec.function import Function, normalize_list_fields
from grader.spec.probe import Probe

RESERVED_PART_IDS = ("student", "score")  # the columns before the parts in grades.csv
DRAWS_PER_PART = 3  # when `Part.probes` returns the inputs of a single probe
ALL_OUTPUTS = slice(None)
SCRIPT_STARTER_NAME = "starter.py.txt"

type Probes = Callable[[Draw], Probe | Inputs | Sequence[Probe | Inputs]]


@dataclass(frozen=True, eq=False)
class Part:
    """Points that are earned when some outputs of a function are correct on every probe.

    `probes` returns a list of probes, or the inputs of one, in which case it is called three times.
    Parts with the same `probes` share their calls. `outputs` is a list of names, or a slice.
    """

    id: str
    title: str
    points: float
    function: Function
    probes: Probes
    outputs: Sequence[str] | slice = ALL_OUTPUTS
    builds_on: str | None = None  # the id of a part whose failure would carry over to this one
    hidden: bool = False  # it counts, but nothing that a student gets shows it

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and re.fullmatch(r"\w[\w.-]*", self.id)):
            raise AssignmentValidationError(
                f"Part: id must consist of letters, digits, _ and -, got {self.id!r}"
            )
        if self.id in RESERVED_PART_IDS:
            raise AssignmentValidationError(
                f"Part: id must not be {self.id!r}, which is already a column of grades.csv"
            )
        owner = f"Part {self.id!r}"
        is_number = isinstance(self.points, Real) and not isinstance(self.points, bool)
        if not (is_number and 0 <= self.points < math.inf):
            raise AssignmentValidationError(
                f"{owner}: points must be a number from 0 up, got {self.points!r}"
            )
        object.__setattr__(self, "points", np.asarray(self.points).item())  # JSON takes no np.int64
        require_type(owner, "title", self.title, str, "a string")
        require_type(owner, "function", self.function, Function, "a Function")
        require_type(owner, "probes", self.probes, Callable, "a function that takes a Draw")
        normalize_list_fields(self, "outputs")
        if not isinstance(self.outputs, slice):
            require_list(owner, "outputs", self.outputs, str, "a string")
        require_type(owner, "hidden", self.hidden, bool, "True or False")
        require_type(owner, "builds_on", self.builds_on, str | None, "the id of one part")
        if self.function.outputs:
            self.select_outputs(self.function.outputs)

    def select_outputs(self, output_names: Iterable[str]) -> list[str]:
        """Return those of the function's `output_names` that this part judges."""
        if isinstance(self.outputs, slice):
            return list(output_names)[self.outputs]
        require_known_names(self.function.name, "output", self.outputs, list(output_names))
        return list(self.outputs)

    def draw_probes(self, draw: Draw) -> list[Probe]:
        code = get_instructor_code(self.probes)
        with wrap_assignment_errors(code, f"drawing the inputs of {self.id}"):
            drawn: Any = self.probes(draw)
            if isinstance(drawn, Probe | Mapping):
                drawn = [drawn, *(self.probes(draw) for _ in range(DRAWS_PER_PART - 1))]
            is_list = isinstance(drawn, Sequence) and len(drawn) > 0
            if not (is_list and all(isinstance(item, Probe | Mapping) for item in drawn)):
                raise AssignmentValidationError(
                    f"Part {self.id!r}: probes must return a dict by parameter name, or a"
                    f" non-empty list of such dicts, got {type(drawn).__name__}"
                )
            probes = [item if isinstance(item, Probe) else Probe(item) for item in drawn]
            for probe in probes:
                upstream = self.function.draw_upstream_gradients(probe.inputs, draw)
                probe.inputs = self.function.bind_arguments({**probe.inputs, **upstream})
        return probes


@dataclass(frozen=True, eq=False)
class Assignment:
    """A list of parts.

    `handouts` maps file names to code that learners are given. `starters` is the directory of the
    files that `grader init` writes, or their texts by name.
    """

    name: str
    parts: Sequence[Part]
    strict: bool = False
    handouts: Mapping[str, str] = frozendict()
    starters: Path | Mapping[str, str] | None = None
    # A part is not lost through a call of a function that has lost an earlier part.
    independent_parts: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise AssignmentValidationError(
                f"Assignment: name must be a non-empty string, got {self.name!r}"
            )
        owner = f"Assignment {self.name!r}"
        require_type(owner, "parts", self.parts, Sequence, "a list of Parts")
        part_ids: list[str] = []
        for index, part in enumerate(self.parts):
            require_type(owner, f"parts[{index}]", part, Part, "a Part")
            if part.id in part_ids:
                raise AssignmentValidationError(f"{owner}: two parts have the id {part.id!r}")
            if part.builds_on and part.builds_on not in part_ids:
                raise AssignmentValidationError(
                    f"Part {part.id!r}: builds_on must be the id of an earlier part,"
                    f" got {part.builds_on!r}"
                )
            part_ids.append(part.id)
        self._validate_forward_order()
        require_type(owner, "strict", self.strict, bool, "True or False")
        require_type(owner, "independent_parts", self.independent_parts, bool, "True or False")
        require_type(owner, "handouts", self.handouts, Mapping, "a dict by file name")
        for name, text in self.handouts.items():
            if not (isinstance(name, str) and re.fullmatch(r"\w[\w./-]*", name)) or ".." in name:
                raise AssignmentValidationError(
                    f"{owner}: the keys of handouts must be file names, got {name!r}"
                )
            require_type(owner, f"handouts[{name!r}]", text, str, "source code as a string")
        if isinstance(self.starters, Mapping):
            require_list(owner, "starters", [*self.starters, *self.starters.values()], str, "text")
        elif self.starters is not None:
            require_type(owner, "starters", self.starters, str | os.PathLike, "a directory's path")
            if isinstance(self.starters, str) and not os.path.isdir(self.starters):
                raise AssignmentValidationError(
                    f"{owner}: starters must be a directory's path, got {self.starters[:40]!r}"
                )
            object.__setattr__(self, "starters", Path(self.starters))
        if not self.max_score:
            raise AssignmentValidationError(f"{owner}: the points of the parts add up to 0")
        self._validate_hidden_parts()

    def _validate_forward_order(self) -> None:
        """A backward pass may be sent its forward pass's correct output, once that is marked."""
        last_indices = {part.function: index for index, part in enumerate(self.parts)}
        for index, part in enumerate(self.parts):
            forward = part.function.forward
            if forward and last_indices.get(forward, index) >= index:
                raise AssignmentValidationError(
                    f"Part {part.id!r}: {forward.name} must have a part, and none after this one"
                )

    def _validate_hidden_parts(self) -> None:
        """The visible parts must form an assignment of their own."""
        visible = [part for part in self.parts if not part.hidden]
        if not any(part.points for part in visible):
            raise AssignmentValidationError(
                f"Assignment {self.name!r}: hidden must be False for some part that has points"
            )
        ids, functions = {part.id for part in visible}, {part.function for part in visible}
        for part in visible:
            if part.builds_on not in {*ids, None, ""} or part.function.forward not in {
                *functions,
                None,
            }:
                raise AssignmentValidationError(
                    f"Part {part.id!r}: hidden must be True, since its builds_on or its forward"
                    " function is hidden"
                )

    @cached_property
    def without_hidden_parts(self) -> Assignment:
        """What students see. It is this very object if no part is hidden."""
        visible = [part for part in self.parts if not part.hidden]
        return self if len(visible) == len(self.parts) else replace(self, parts=visible)

    @cached_property
    def functions(self) -> list[Function]:
        """The graded functions. `--function` refers to the first."""
        return list(dict.fromkeys(part.function for part in self.parts))

    @property
    def max_score(self) -> float:
        return sum(part.points for part in self.parts)

    @property
    def starter_directory(self) -> Path | None:
        return self.starters if isinstance(self.starters, Path) else None

    def read_starters(self) -> dict[str, str]:
        """Return the texts by file name. Other files in the directory may be solutions."""
        if not isinstance(self.starters, Path):
            return dict(self.starters or {})
        files = [*self.starters.glob(SCRIPT_STARTER_NAME), *sorted(self.starters.glob("*.m"))]
        # In another encoding, such as MATLAB's cp1252, only comments and strings lose characters.
        return {file.name: file.read_text("utf-8-sig", errors="replace") for file in files}

    def get_parts(self, function: Function) -> list[Part]:
        return [part for part in self.parts if part.function is function]

    def changed(
        self,
        *,
        name: str | None = None,
        points: Mapping[str, float] | None = None,
        strict: bool | None = None,
        independent_parts: bool | None = None,
    ) -> Assignment:
        """Return a copy with the given fields, and other `points` for some part ids."""
        points = points or {}
        require_known_names(self.name, "part", list(points), [part.id for part in self.parts])
        parts = [replace(part, points=points.get(part.id, part.points)) for part in self.parts]
        flags = {"strict": strict, "independent_parts": independent_parts}
        given: dict[str, Any] = {key: flag for key, flag in flags.items() if flag is not None}
        return replace(self, name=name or self.name, parts=parts, **given)
