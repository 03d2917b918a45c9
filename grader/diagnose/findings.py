"""Building a finding: its default hint, and its line where a text search has to find it."""

import re
from collections.abc import Sequence

from grader.diagnose.fault_description import FaultLocation
from grader.judge.marking import Mark
from grader.load.program import Signature
from grader.location import SourceLocation
from grader.report import Finding, Severity
from grader.spec import Mistake
from grader.worker.protocol import LoadResult

# By finding code, for findings that are not one of an assignment's mistakes.
DEFAULT_HINTS = {
    "blocked": "Graded code gets its data through its arguments: no files, network or keyboard.",
    "cost-not-scalar": "The cost is one number, so each of its terms has to be summed over every"
    " axis.",
    "exited": "Return the result. Ending the process hands nothing back.",
    "extra-factor": "Each factor of a gradient belongs to one step of the forward pass.",
    "extra-term": "Compare each term of the sum with the definition. Is one added twice?",
    "factor-missing": "Compare each product with the definition. In a gradient, every step of the"
    " forward pass contributes a factor.",
    "hardcoded-size": "Take every size from the arguments, and the same code serves any network.",
    "ignores-weights": "An optimiser passes other weights on every call. Use those.",
    "input-ignored": "Use that argument, not a constant, in every result that depends on it.",
    "later-examples-wrong": "Look for a value that carries over from one example to the next, or"
    " a sum, a mean or an index that mixes examples.",
    "missing-module": "Install it where the grader runs, or do without it.",
    "mutates-arguments": "Slices and reshapes are views of the caller's array. Change a copy.",
    "not-backpropagation": "Compute each layer's error from the next layer's, by the chain rule."
    " Use other methods only to check the result.",
    "not-deterministic": "Look for random numbers, or a global that keeps its value between calls.",
    "not-finite": "Some value leaves its range, so that an exponential overflows, a logarithm gets"
    " 0 or less, or a division gets 0.",
    "optimizer-mismatch": "Unroll the weights for the optimiser, and reshape them in the function.",
    "out-of-memory": "Look for an array that grows in a loop, or an m×m product. See --memory.",
    "output-zero": "Check that these entries are assigned, and that the result uses that variable.",
    "shape-mismatch": "Write down the shape that each array should have. Then check each transpose"
    " and slice, and whether each product is of matrices or element by element.",
    "term-missing": "Compare each sum with the definition. In a gradient, every use of a value"
    " contributes a term.",
    "timeout": "Look for a loop that never ends. If the code is only slow, raise --timeout.",
    "wrong-axis": "The axis that you name is the one that disappears from the result.",
    "wrong-convention": "Make the function take its arguments in the form that it is given.",
    "wrong-factor": "Check the constants, the brackets around a divisor, and what is averaged.",
    "wrong-function": "Check which function each step applies, and to which value.",
    "wrong-input": "Your function was given the value that your file computes. Correct it there.",
    "wrong-offset": "Look for a term that is added to every entry, or is missing from each.",
    "wrong-operator": "Compare each operator with the definition, and check the brackets.",
    "wrong-order": "Check the order in which you reshape, join and return the results.",
    "wrong-region": "Look at the code that treats those entries differently: a slice, a loop's"
    " range, or an assignment of their own.",
    "wrong-sign": "Check the order of each subtraction, and the brackets after each minus sign.",
    "wrong-slice": "Check which end of the array the index or the slice should take.",
    "wrong-transpose": "A square matrix fits either way round, so check what its rows stand for.",
    "wrong-variable": "The two have the same shape, so nothing raises an error. Check the names.",
}

_CONDITION_PATTERN = r"^\s*(?:if|elif|elseif|while|for|until)\b.*\b"
_DOCSTRING_PATTERN = r"(?ms)^[ \t]*(\"\"\"|''').*?\1"
_DEFINITION_PATTERN = r"(?:def|function)\b"


def build_finding(
    code: str,
    message: str,
    location: SourceLocation | None,
    hint: str = "",
    *,
    severity: Severity = "error",
    trace: str = "",
    frames: Sequence[SourceLocation] = (),
) -> Finding:
    file, cell, line, _, source = location or (None, None, None, "", "")
    hint = hint or DEFAULT_HINTS.get(code, "")
    return Finding(code, severity, message, hint, file, cell, line, source, trace, tuple(frames))


def build_located_finding(
    code: str, message: str, fault: FaultLocation | None, signature: Signature, hint: str = ""
) -> Finding:
    """Report at the line of `fault`. Without one, report only the file."""
    location = fault.location if fault else signature.location
    if not (fault and fault.has_line):
        location = SourceLocation(location.file, None, None)
    return build_finding(code, message, location, hint, trace=fault.description if fault else "")


def build_condition_finding(
    mistake: Mistake, message: str, mark: Mark, load_result: LoadResult
) -> Finding:
    """Report `mistake` at the first branch or loop that tests its `condition_input`."""
    location = None
    if mistake.condition_input and mark.binding:
        signature = mark.binding.function.signature
        index = mark.part.function.parameters.index(mistake.condition_input)
        pattern = rf"{_CONDITION_PATTERN}{re.escape(signature.parameters[index])}\b"
        location = search_function_body(pattern, signature, load_result) or signature.location
    return build_finding(mistake.code, message, location, mistake.hint)


def search_function_body(
    pattern: str, signature: Signature, load_result: LoadResult
) -> SourceLocation | None:
    """Return the function's first line that matches `pattern`, outside comments and docstrings."""
    location = signature.location
    lines = load_result.sources.get((location.file, location.cell), "").split("\n")
    definition_line = location.line or len(lines)
    comment_pattern = "[#%].*" if signature.is_octave else "#.*"
    body = "\n".join(lines[definition_line:])
    code = re.sub(_DOCSTRING_PATTERN, lambda match: "\n" * match[0].count("\n"), body)
    for line, text in enumerate(code.split("\n"), start=definition_line + 1):
        if re.match(_DEFINITION_PATTERN, text):
            break
        if re.search(pattern, re.sub(comment_pattern, "", text)):
            return location._replace(line=line, source=lines[line - 1].strip())
    return None
