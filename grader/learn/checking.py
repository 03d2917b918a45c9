"""`grader.check`, `debug` and `Grader`: grading functions in this process, as in a notebook."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from grader.assignments.lookup import load_assignment
from grader.errors import GraderError
from grader.learn.display import display_report
from grader.learn.merging import merge_reports
from grader.learn.session_program import LiveSession, SessionProgram
from grader.load.program import Signature
from grader.options import DEFAULT_ASSIGNMENT, Options
from grader.pipeline import GradingResult, build_load_request, build_probe_set, grade_session
from grader.report import Report
from grader.spec import Assignment, Draw, Function
from grader.spec.calling import FunctionQuery, normalize_name
lazy from grader.learn.debug import python_debugger
lazy from grader.learn.debug.failing_call import describe_call, find_failing_call

type LearnerFunction = Callable[..., object]
# Only the assignment's first function may be split into several, such as a cost and a gradient.
type Implementations = Mapping[Function, Sequence[LearnerFunction]]
type Directory = str | os.PathLike[str]


def check(
    *functions: LearnerFunction,
    assignment: str | Path | Assignment = DEFAULT_ASSIGNMENT,
    seed: int | None = None,
    strict: bool = False,
    fixtures: Directory | None = None,
) -> Report:
    """Grade `functions`, display the report and return it.

    Give them in the assignment's order, as in `check(nnCostFunction, sigmoidGradient)`. The
    keywords mean what the options of `grader run` do. The functions run in this process, with no
    sandbox and no time limit.
    """
    assignment = load_assignment(assignment).assignment
    implementations = _match_functions(assignment, functions)
    options = _build_options(seed, strict, fixtures)
    report = _grade_functions(assignment, implementations, options)[0].report
    reports = {part.id: report for part in assignment.parts if part.function in implementations}
    hints = {part.id: f"Pass {part.function.name} to check as well." for part in assignment.parts}
    return display_report(merge_reports(assignment, reports, hints))


def debug(
    *functions: LearnerFunction,
    part: int | str | None = None,
    assignment: str | Path | Assignment = DEFAULT_ASSIGNMENT,
    strict: bool = False,
    fixtures: Directory | None = None,
) -> None:
    """Grade `functions` as `check` does, then repeat the smallest failing call in the debugger.

    `part` is the number or the id of the part to debug. The default is that of the first error.
    """
    assignment = load_assignment(assignment).assignment
    implementations = _match_functions(assignment, functions)
    grading, program = _grade_functions(
        assignment, implementations, _build_options(None, strict, fixtures)
    )
    if call := find_failing_call(grading, None if part is None else str(part)):
        print(call.finding.message, *describe_call(call), python_debugger.COMMANDS, sep="\n")
        python_debugger.debug_python_call(call, program)
    else:
        print("There is no failing call to debug.")


class Grader:
    """The submission object of the course's Python port, without a server or a token.

        grader = Grader()
        grader[1] = nnCostFunction
        grader.grade()

    Each part is graded with the function that it was given. The arguments are those of `check`.
    """

    def __init__(
        self,
        assignment: str | Path | Assignment = DEFAULT_ASSIGNMENT,
        *,
        seed: int | None = None,
        strict: bool = False,
        fixtures: Directory | None = None,
    ) -> None:
        self._assignment = load_assignment(assignment).assignment
        self._options = _build_options(seed, strict, fixtures)
        self._parts = dict(enumerate(self._assignment.parts, start=1))
        self._functions: dict[int, LearnerFunction] = {}  # by part number

    def __setitem__(self, number: int, function: LearnerFunction) -> None:
        if number not in self._parts:
            raise GraderError(f"There is no part {number!r}: they are 1 to {len(self._parts)}.")
        _require_callable(function)
        self._functions[number] = function

    def __getitem__(self, number: int) -> LearnerFunction:
        return self._functions[number]

    def grade(self) -> Report:
        """Grade the parts that have been set, display the report and return it."""
        latest = {
            self._parts[number].function: [function]
            for number, function in sorted(self._functions.items())
        }
        report_cache: dict[tuple[int, ...], Report] = {}
        reports = {}
        for number, function in self._functions.items():
            part = self._parts[number]
            implementations = latest | {part.function: [function]}
            key = tuple(id(functions[0]) for functions in implementations.values())
            if key not in report_cache:
                report_cache[key] = _grade_functions(
                    self._assignment, implementations, self._options
                )[0].report
            reports[part.id] = report_cache[key]
        hints = {
            part.id: f"Not set yet: grader[{number}] = {part.function.name}"
            for number, part in self._parts.items()
        }
        return display_report(merge_reports(self._assignment, reports, hints))


def _build_options(seed: int | None, strict: bool, fixtures: Directory | None) -> Options:
    directory = None if fixtures is None else Path(fixtures)
    return Options(fixtures=directory, strict=strict, seed=seed, timeout=math.inf)


def _grade_functions(
    assignment: Assignment, implementations: Implementations, options: Options
) -> tuple[GradingResult, SessionProgram]:
    first_spec, *other_specs = assignment.functions
    functions: dict[str, LearnerFunction] = {}
    for function in () if first_spec.layer else implementations.get(first_spec, ()):
        name = _get_name(function) or first_spec.name
        functions[f"{name}_{len(functions) + 1}" if name in functions else name] = function
    options = options._replace(function=",".join(functions))
    functions |= {
        spec.name: implementations[spec][0] for spec in other_specs if spec in implementations
    }
    for spec in filter(lambda spec: spec.layer, implementations):
        layer, (class_name, method_name) = implementations[spec][0], spec.name.split(".")
        functions.pop(spec.name, None)
        if method := getattr(layer, method_name, None):
            functions |= {class_name: layer, spec.name: method}

    program = SessionProgram(functions, build_load_request(assignment, options))
    session = LiveSession(program)
    texts = dict.fromkeys(session.load_result.sources.values())
    contents = (text.encode(errors="replace") for text in texts)
    probe_set = build_probe_set(assignment, Path.cwd(), options, contents)
    return grade_session(session, probe_set, ", ".join(functions), options), program


def _require_callable(function: object) -> None:
    if not callable(function):
        raise GraderError(
            f"Give the function itself, without calling it: this is a {type(function).__name__}."
            " For a file, use grader.grade(path)."
        )


def _get_name(function: LearnerFunction) -> str:
    name = str(getattr(function, "__name__", ""))
    return name if name.isidentifier() else ""


def _match_functions(
    assignment: Assignment, functions: Sequence[LearnerFunction]
) -> Implementations:
    """Assign each function by its name, else by its parameters, else by its position."""
    if not functions:
        raise GraderError("Give the functions to grade: check(nnCostFunction, sigmoidGradient).")
    for function in functions:
        _require_callable(function)
    specs = assignment.functions
    spec_by_name = {normalize_name(spec.name): spec for spec in specs}
    implementations: dict[Function, list[LearnerFunction]] = {}
    unmatched = []
    for index, function in enumerate(functions):
        if methods := [spec for spec in specs if spec.name.startswith(f"{_get_name(function)}.")]:
            implementations |= {spec: [function] for spec in methods}  # a layer class
        elif spec := spec_by_name.get(normalize_name(_get_name(function))):
            implementations[spec] = [function]
        else:
            unmatched.append((index, function))
    load_request = build_load_request(assignment, Options())
    for index, function in unmatched:
        # Only its source shows which parameters `*args` stands for.
        [signature] = SessionProgram({"function": function}, load_request).functions
        callable_specs = [
            spec
            for spec in specs[index:] + specs[:index]
            if (spec not in implementations or spec is specs[0])
            and _can_be_called_as(signature._replace(name=spec.name), spec, assignment)
        ]
        positional_specs = [
            spec for spec in specs[index : index + 1] if spec not in implementations
        ]
        if matches := callable_specs or positional_specs:
            implementations.setdefault(matches[0], []).append(function)
    return implementations


def _can_be_called_as(signature: Signature, spec: Function, assignment: Assignment) -> bool:
    probe = assignment.get_parts(spec)[0].draw_probes(Draw(0))[0]
    query = FunctionQuery(spec.name, probe.inputs, outputs=(), selected_names=(), strict=False)
    return all(choice.options for choice in spec.adapter.list_choices(signature, query, None))
