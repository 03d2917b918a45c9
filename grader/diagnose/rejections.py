"""Findings for a part that passed its fixed probes, and then failed the verification."""

import re

from grader.diagnose.findings import build_finding, search_function_body
from grader.judge.marking import Mark
from grader.load.program import Signature
from grader.location import SourceLocation
from grader.report import Finding
from grader.worker.protocol import LoadResult

_UPDATE_PATTERN = r"\s*(?:\[.*\])?\s*[-+*/]="  # follows the name in `total[0] += 1`
_STATE_PATTERN = r"^\s*(?:global|nonlocal|persistent)\b"


def diagnose_rejection(mark: Mark, load_result: LoadResult) -> Finding:
    assert mark.binding and mark.rejection
    signature, (code, result) = mark.binding.function.signature, mark.rejection
    file_location = SourceLocation(signature.location.file, None, None)
    if code == "not-deterministic":
        message = (
            f"{signature.name} is right once, but returns other values when it is called again"
            " with the same arguments."
        )
        location = _locate_state(signature, load_result) or file_location
        return build_finding("not-deterministic", message, location)
    message = (
        f"{signature.name} is right on the inputs that every submission gets, but not on"
        f" {result.probe.label} with other random numbers."
    )
    hint = "Compute the result from the arguments. Some of them differ for every submission."
    return build_finding("stored-answers", message, file_location, hint)


def _locate_state(signature: Signature, load_result: LoadResult) -> SourceLocation | None:
    """Return the line that updates a variable which the function never initializes."""
    source = load_result.sources.get((signature.location.file, signature.location.cell), "")
    indentation = "" if signature.is_octave else r"^\s"  # excludes the top-level code below it
    for name in dict.fromkeys(re.findall(rf"(?m)^\s*([\w.]+){_UPDATE_PATTERN}", source)):
        if name in signature.parameters and name not in signature.defaults:
            continue
        target = rf"(?<![\w.]){re.escape(name)}\b"
        assignment = rf"{indentation}.*{target}(?:[\w\s,)]*=(?!=)|[\w\s,)]* in )"
        if not search_function_body(assignment, signature, load_result) and (
            update := search_function_body(target + _UPDATE_PATTERN, signature, load_result)
        ):
            return update
    return search_function_body(_STATE_PATTERN, signature, load_result)
