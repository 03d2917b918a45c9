"""The path of every submission, whichever command grades it.

    file ──load──▶ functions ──judge──▶ marks ──diagnose──▶ Report

No stage calls a later one. `grader.render` turns the Report into text, JSON and the other formats.
"""

from __future__ import annotations  # or `GradingResult` would resolve the lazy imports

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
lazy import hashlib

import numpy as np

from grader.assignments.lookup import load_assignment
from grader.errors import GraderError, SubmissionTooLargeError
from grader.load.program import LoadRequest
from grader.options import Options
from grader.paths import get_size_limit
from grader.sandbox.launcher import Launcher
from grader.sandbox.policy import Policy
from grader.spec import Assignment, Draw, ProbeSet
from grader.spec.probe_set import SharedProbes
from grader.submission import find_candidates, find_root, select_report
from grader.worker.protocol import Session
from grader.worker.session import WorkerSession
from grader.worker.sources import SourceTree
lazy from grader.assignments.recognition import recognize_assignment, supersede_findings

# These are imported while the worker loads the submission.
lazy from grader.diagnose.diagnosis import Diagnosis, diagnose_submission
lazy from grader.judge.calls import CallCache
lazy from grader.judge.marking import Judgement, Mark, judge_submission
lazy from grader.report import PartResult, Report


class GradingResult(NamedTuple):
    report: Report
    marks: Sequence[Mark] = ()  # their functions can be called while the session is open
    files: Sequence[Path] = ()  # those that were read, the submission first


def grade_path(launcher: Launcher, path: Path, options: Options) -> Report:
    """Grade a file, or the submission in a directory. One launcher can serve many in turn."""
    with open_grading_session(launcher, path, options) as result:
        return result.report


@contextmanager
def open_grading_session(
    launcher: Launcher, path: Path, options: Options, shared_probes: SharedProbes | None = None
) -> Iterator[GradingResult]:
    """Grade as `grade_path` does, and allow further calls of the submission within the block."""
    assignment, assignment_files = load_assignment(options.assignment)
    hidden = (*options.hidden, *assignment_files)
    function_names = options.list_function_names(assignment)
    candidates = find_candidates(path, function_names, assignment.name, hidden)
    policy = Policy(options.memory, options.sandbox, hidden=tuple(map(str, hidden)))
    load_request = build_load_request(assignment, options)
    results: dict[str, GradingResult] = {}
    sessions: list[WorkerSession] = []

    def close_workers() -> None:
        for session in sessions:
            session.close()  # A further call starts a new worker.

    def grade_file(file: Path) -> Report:
        close_workers()
        sources = _open_sources(path, file, options, hidden)
        sessions.append(session := WorkerSession(launcher, policy, sources, load_request))
        build_probes = partial(
            build_probe_set, assignment, file.parent.resolve(), options, shared_probes=shared_probes
        )
        probe_set = _draw_while_loading(session, sources, cache(build_probes))
        result = grade_session(session, probe_set, str(file), options)
        results[str(file)] = result._replace(files=sources.paths)
        return result.report

    try:
        yield results[select_report(candidates, grade_file, assignment).submission]
    finally:
        close_workers()


def _open_sources(path: Path, file: Path, options: Options, hidden: Sequence[Path]) -> SourceTree:
    """Return `file`, which is `path` or lies in it, with the files that it may import."""
    if (size := file.stat().st_size) > (limit := get_size_limit(file)):
        message = f"{file.name} has {size / 2**20:.1f} MB; the limit is {limit // 2**20} MB."
        raise SubmissionTooLargeError(message)
    root = find_root(path, file, Path(options.root) if options.root else None)
    try:
        return SourceTree(file.parent.resolve() / file.name, root, hidden)
    except OSError as error:
        raise GraderError(f"Cannot read {file}: {error.strerror}.") from error


def _draw_while_loading(
    session: WorkerSession,
    sources: SourceTree,
    get_probe_set: Callable[[tuple[bytes, ...]], ProbeSet],
) -> ProbeSet:
    """If the worker reads further files the seed changes, and the probes are drawn again."""
    import_module("grader.diagnose.diagnosis")  # and with it the judge
    get_probe_set(tuple(sources.contents.values())).draw_all()
    session.wait_until_loaded()
    if (error_info := session.load_result.error) and error_info.code == "too-large":
        raise SubmissionTooLargeError(error_info.message)
    return get_probe_set(tuple(sources.contents.values()))


def grade_session(
    session: Session, probe_set: ProbeSet, submission_name: str, options: Options
) -> GradingResult:
    """Judge and diagnose a loaded submission, and build its report."""
    # The feedback is complete before any hidden probe is sent, so it cannot quote or print one.
    visible_cache = CallCache(session, probe_set.without_hidden_parts(), options.timeout)
    judgement = _judge_parts(visible_cache, options)
    if not any(part.hidden for part in probe_set.assignment.parts):
        return _report_judgement(judgement, session, submission_name)

    full_cache = visible_cache.copy(probe_set)  # before the diagnosis, which must change no mark
    visible = _report_judgement(judgement, session, submission_name)
    judgement = _judge_parts(full_cache, options)
    hidden_marks = [mark for mark in judgement.marks if mark.part.hidden]
    if all(mark.status == "pass" for mark in hidden_marks):  # otherwise a cause may be in any part
        judgement = judgement._replace(marks=hidden_marks)
    report = _report_judgement(judgement, session, submission_name).report
    results = {part.id: _hide_part(part, report) for part in report.parts}
    results |= {part.id: part for part in visible.report.parts}
    parts = tuple(results[part.id] for part in probe_set.assignment.parts)
    return visible._replace(report=replace(visible.report, parts=parts))


def _hide_part(part: PartResult, report: Report) -> PartResult:
    """Move the part's findings into its `detail`, for the instructor."""
    causes = [
        f"{finding.file}, line {finding.line}: {finding.message}"
        if finding.line
        else finding.message
        for finding in report.findings
        if part.id in finding.parts
    ]
    return replace(part, hidden=True, detail=" ".join(filter(None, [part.detail, *causes])))


# NaN or overflow in a submission's values is a finding, not a warning for the user.
@np.errstate(all="ignore")
def _judge_parts(call_cache: CallCache, options: Options) -> Judgement:
    is_strict = options.strict or call_cache.probe_set.assignment.strict
    return judge_submission(call_cache, options.selected_names, is_strict)


@np.errstate(all="ignore")
def _report_judgement(
    judgement: Judgement, session: Session, submission_name: str
) -> GradingResult:
    diagnosis, assignment = diagnose_submission(judgement, session), judgement.probe_set.assignment
    if any(mark.status != "pass" for mark in judgement.marks) and (
        finding := recognize_assignment(judgement.load_result.functions, assignment)
    ):
        diagnosis = diagnosis._replace(findings=supersede_findings(finding, diagnosis.findings))
    report = _build_report(submission_name, judgement, diagnosis, session.protections)
    return GradingResult(report, diagnosis.marks)


def build_probe_set(
    assignment: Assignment,
    directory: Path,
    options: Options,
    contents: Iterable[bytes],
    shared_probes: SharedProbes | None = None,
) -> ProbeSet:
    """Seed the probes with all source `contents`, so that none can hold the answers in advance."""
    seed = options.seed
    if seed is None:
        seed = int.from_bytes(hashlib.sha256(b"".join(contents)).digest()[:6])
    fixtures = Path(options.fixtures) if options.fixtures else None
    make_draw = partial(Draw, submission_directory=directory, fixtures=fixtures)
    return ProbeSet(assignment, make_draw, seed, shared_probes)


def build_load_request(assignment: Assignment, options: Options) -> LoadRequest:
    adapters = [function.adapter for function in assignment.functions]
    patterns = (adapter.injectable_globals_pattern for adapter in adapters)
    layer_methods = [
        (function.layer.__name__, function.name.rpartition(".")[2])
        for function in assignment.functions
        if function.layer
    ]
    return LoadRequest(
        function_names=options.list_function_names(assignment),
        handouts=dict(assignment.handouts),
        injectable_globals_pattern="|".join(filter(None, patterns)),
        layer_methods=layer_methods,
        usual_injectable_names=[*adapter.usual_injectable_names for adapter in adapters],
    )


def _build_report(
    submission_name: str,
    judgement: Judgement,
    diagnosis: Diagnosis,
    protections: tuple[str, ...] | None,
) -> Report:
    probe_set, marks = judgement.probe_set, diagnosis.marks
    assignment = probe_set.assignment
    conventions = [
        mark.binding.function.convention
        for function in assignment.functions
        for mark in marks
        if mark.part.function is function and mark.binding
    ]
    notes = [probe.note for part in assignment.parts for probe in probe_set.get_probes(part)]
    cited_cells = {(finding.file, finding.cell) for finding in diagnosis.findings}
    sources = {
        key: text for key, text in judgement.load_result.sources.items() if key in cited_cells
    }
    return Report(
        assignment=assignment.name,
        submission=submission_name,
        seed=probe_set.seed,
        parts=tuple(diagnosis.parts),
        findings=tuple(diagnosis.findings),
        conventions=tuple(dict.fromkeys(item.describe() for item in conventions)),
        assumptions=tuple({item.describe(): None for item in conventions if item.is_assumed}),
        gradient_check=diagnosis.gradient_check,
        notes=tuple(dict.fromkeys(filter(None, notes))),
        protections=protections,
        strict=judgement.is_strict,
        sources=frozendict(sources),
        error_maps=tuple(diagnosis.error_maps),
        printed=diagnosis.printed,
    )
