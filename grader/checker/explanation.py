"""Words a fault: the statement, its first wrong value, and how that value is wrong."""

import ast
import linecache
import math
import textwrap

from grader.checker.search import Fault
from grader.checker.sources import format_position
from grader.trace.backend import EditKind

MAX_QUOTED_LINES = 6
MAX_NAME_LENGTH = 50
# In float32 the search's factor may be off by several percent.
FACTOR_TOLERANCE = 0.1


def explain_fault(fault: Fault, block_factor: float | None) -> str:
    # The verdict's factor has an error bound. That of the search comes from one fixed step.
    if fault.factor and block_factor and abs(fault.factor / block_factor - 1) < FACTOR_TOLERANCE:
        fault = fault._replace(factor=block_factor)
    statement, node = fault.statement, fault.statement.node
    position = format_position(statement.filename, fault.line)
    if statement.function:
        position += f", in {statement.function.name}"
    last_line = node.lineno if hasattr(node, "body") else node.end_lineno or node.lineno
    first_line = node.lineno if last_line - node.lineno < MAX_QUOTED_LINES else fault.line
    lines = linecache.getlines(statement.filename)[first_line - 1 : last_line][:MAX_QUOTED_LINES]
    parts = [position, _indent_code("".join(lines)), _describe_value(fault)]
    if fault.repair and fault.repair.text == "pass":
        parts.append("Without this statement, the gradient is right at this point.")
    elif fault.repair and fault.repair.text:
        parts += ["With this in its place, the gradient is right at this point:"]
        parts += [_indent_code(fault.repair.text)]
    return "\n".join(parts)


def _describe_value(fault: Fault) -> str:
    if fault.repair and isinstance(fault.statement.node, ast.For):
        header = ast.unparse(fault.statement.node.iter)
        is_reversed = fault.repair.text.count("reversed(") > header.count("reversed(")
        return f"The loop runs {'in the wrong order' if is_reversed else 'over the wrong items'}."
    subject = _name_value(fault)
    if fault.factor is not None:
        if math.isclose(fault.factor, -1, rel_tol=0.01):
            return f"{subject} has the wrong sign."
        return f"{subject} is {_format_factor(fault.factor)} times what it should be."
    if fault.repair:
        return f"{subject} is the first wrong value{_describe_edit(fault)}."
    assert fault.value
    matches = fault.suspects.get_matches(fault.value)
    namesakes = fault.suspects.find_namesakes(fault.value)
    if matches and matches[0].factor == 1:
        forward_value = matches[0].forward_value
        assert forward_value.site
        name = forward_value.name or ast.unparse(forward_value.site.node)
        return (
            f"{subject} is probably the first wrong value: it is only the gradient through "
            f"`{name}` on line {forward_value.site.node.lineno}, so a term or a factor is missing."
        )
    expected = f"`{namesakes[0].name}`" if namesakes else "any value of the forward pass"
    return f"{subject} is probably the first wrong value: it is not the gradient of {expected}."


def _describe_edit(fault: Fault) -> str:
    assert fault.repair
    old_text, new_text = ast.unparse(fault.statement.node), fault.repair.text
    if new_text and old_text.replace(".T", "") == new_text.replace(".T", ""):
        is_missing = len(new_text) > len(old_text)
        return ": a transpose is missing" if is_missing else ": it has an extra transpose"
    if isinstance(fault.statement.node, ast.Assign) and " += " in new_text:
        return ": it overwrites the earlier terms"
    if fault.repair.kind == EditKind.UNUSED_VARIABLE and len(new_text) > len(old_text) + 2:
        return ": a term or a factor is missing"
    return ""


def _name_value(fault: Fault) -> str:
    node = fault.statement.target or (fault.value and fault.value.site and fault.value.site.node)
    text = ast.unparse(node) if node else ""
    return f"`{text}`" if 0 < len(text) <= MAX_NAME_LENGTH else "Its result"


def _format_factor(factor: float) -> str:
    """Return "1/5" for 0.2, since the reciprocal is often the size of a batch."""
    reciprocal = 1 / factor
    if abs(reciprocal) > 1.5 and math.isclose(reciprocal, round(reciprocal), rel_tol=1e-4):
        return f"{'-' * (factor < 0)}1/{abs(round(reciprocal))}"
    return f"{factor:.4g}"


def _indent_code(code: str) -> str:
    return textwrap.indent(textwrap.dedent(code).rstrip(), "    ")
