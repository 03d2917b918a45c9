"""Findings for a function that may be correct, but is not the one that the assignment asks for.

The judge tries functions with other names and parameters. If such a call fails before the code has
computed anything of the assignment, the fault is likelier in the guess than in a line.
"""

from collections.abc import Sequence

from grader.diagnose.dataflow import DataflowGraph
from grader.diagnose.findings import build_finding
from grader.diagnose.reference_trace import ReferenceNode
from grader.diagnose.runner import DiagnosticRunner
from grader.judge.marking import Mark
from grader.location import SourceLocation
from grader.report import Finding
from grader.spec.calling import format_call, normalize_name

# An argument of another meaning can cause these. It cannot cause a syntax error, for example.
ARGUMENT_DEPENDENT_CODES = ("exception", "not-finite", "shape-mismatch", "undefined-name")


def diagnose_wrong_guess(
    mark: Mark, finding: Finding, marks: Sequence[Mark], runner: DiagnosticRunner
) -> Finding | None:
    """Return a finding in place of `finding`, if its line may well be correct."""
    if (
        not mark.binding
        or mark.binding.is_confirmed
        or finding.code not in ARGUMENT_DEPENDENT_CODES
    ):
        return None
    function, probe_ref = mark.binding.function, mark.binding.get_probe_ref(mark.part)
    spec, signature = function.spec, function.signature
    if not (guesses := spec.adapter.list_guesses(function.convention)):
        return None
    if not (graph := runner.build_graph(probe_ref)) or _has_correct_product(graph):
        return None
    # A change to one line that makes the call succeed shows that the guess was right.
    fault = runner.locate_error(probe_ref)[0] if probe_ref.call().error else None
    if fault and fault.is_confirmed:
        return None

    failure = "gives NaN or infinity" if finding.code == "not-finite" else "fails"
    if finding.frames:
        frame = finding.frames[-1]
        failure += f" on line {frame.line} of {f'cell {frame.cell}' if frame.cell else frame.file}"
    attempt = (
        f"{format_call(signature.name, signature.parameters)} {failure}. Its code may be right,"
        f" since the grader had to guess how to call it: {'; '.join(guesses)}."
    )
    example = spec.adapter.format_example(spec.name, spec.parameters, [])
    hint = f"This signature works: {example}."
    signatures = (other.binding.function.signature for other in marks if other.binding)
    named = next(
        (item for item in signatures if normalize_name(item.name) == normalize_name(spec.name)),
        None,
    )
    if named and named != signature:
        message = f"{named.name} does not return these results yet. In its place, {attempt}"
        return build_finding(
            "not-written", message, SourceLocation(named.location.file, None, None), hint
        )
    if not named:
        attempt = f"There is no function {spec.name}. In its place, {attempt}"
        hint += " For another exercise, choose its --assignment, or use grader.check_gradient."
    return build_finding(
        "cannot-call", attempt, SourceLocation(signature.location.file, None, None), hint
    )


def _has_correct_product(graph: DataflowGraph) -> bool:
    """Return whether any value is correct that comes from a matrix product, as of a layer."""
    from_product: set[ReferenceNode] = set()
    for node in graph.value_index.nodes:
        if node.operation == "matmul" or not from_product.isdisjoint(node.operands):
            from_product.add(node)
    matches = map(graph.find_match, filter(graph.is_matched, range(len(graph.values))))
    return any(match and match.landmark.node in from_product for match in matches)
