"""The files that `grader init` writes: an assignment's own starters, or generated stubs."""

import ast
import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import nbformat

from grader.arrays import describe_shape
from grader.errors import GraderError
from grader.options import DEFAULT_ASSIGNMENT
from grader.render.wording import escape_control_characters
from grader.spec import Assignment, Draw, Function
from grader.spec.assignment import SCRIPT_STARTER_NAME
from grader.spec.calling import format_call
from grader.spec.layer import Stage, simplify_default

KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
COMMENT_WIDTH_COLUMNS = 92
INDENT = "    "


class _Stub(NamedTuple):
    """Has names, shapes and points, and nothing from the reference's body."""

    call: str
    result_names: list[str]
    comment_lines: list[str]


def build_starter_files(path: Path, assignment: Assignment, option_value: str) -> dict[Path, str]:
    """Return the text of each file, `path` first. `option_value` is that of --assignment."""
    assignment = assignment.without_hidden_parts
    match path.suffix.lower():
        case ".py":
            return {path: _build_script(assignment)} | _select_handouts(path, assignment)
        case ".ipynb":
            notebook = _build_notebook(assignment, option_value)
            return {path: notebook} | _select_handouts(path, assignment)
        case ".m":
            return _build_octave_files(path, assignment)
    raise GraderError(
        f"{path} must end in .py, .ipynb or .m, which selects the language,"
        " or in / for a new directory."
    )


def _select_handouts(path: Path, assignment: Assignment) -> dict[Path, str]:
    """Return the handouts that the Python starter imports, unless they are beside it already."""
    modules = re.findall(r"(?m)^(?:from|import) (\w+)", _build_script(assignment))
    files = [path.with_name(f"{module}.py") for module in modules]
    return {
        file: assignment.handouts[file.name]
        for file in files
        if file.name in assignment.handouts and file != path and not file.exists()
    }


def _build_script(assignment: Assignment) -> str:
    starter = assignment.read_starters().get(SCRIPT_STARTER_NAME)
    return starter or _build_python_stubs(assignment)


def _build_octave_files(path: Path, assignment: Assignment) -> dict[Path, str]:
    handouts = {name: text for name, text in assignment.handouts.items() if name.endswith(".m")}
    starters = {
        name: text for name, text in assignment.read_starters().items() if name.endswith(".m")
    }
    texts = handouts | (starters or _build_octave_stubs(assignment))
    if path.name in texts:
        return {path: ""} | {path.parent / name: text for name, text in texts.items()}
    # A function file must have its function's name. Under any other name, write a script.
    first_line = "1;  % A script: running it defines the functions below.\n"
    return {path: "\n".join([first_line, *texts.values()])}


def _build_notebook(assignment: Assignment, option_value: str) -> str:
    """Return the script's docstring as Markdown, a cell per function, and a cell that grades."""
    script = _build_script(assignment)
    module, lines = ast.parse(script), script.splitlines()
    task = ast.get_docstring(module)
    statements = module.body[1:] if task else module.body
    start = module.body[0].end_lineno if task else 0
    sources = []
    for statement, following in zip(statements, [*statements[1:], None], strict=True):
        if not following or {type(statement), type(following)} & {ast.FunctionDef, ast.ClassDef}:
            end = statement.end_lineno if following else len(lines)
            sources.append("\n".join(lines[start:end]).strip("\n"))
            start = end
    arguments = list(dict.fromkeys(item.name.partition(".")[0] for item in assignment.functions))
    if option_value != DEFAULT_ASSIGNMENT:
        arguments.append(f"assignment={option_value!r}")
    sources.append(f"import grader\n\ngrader.check({', '.join(arguments)})")

    v4: Any = nbformat.v4  # it has no type annotations
    cells = [v4.new_markdown_cell(task)] if task else []
    cells += map(v4.new_code_cell, sources)
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL_SPEC})
    return f"{v4.writes(notebook)}\n"


def _build_python_stubs(assignment: Assignment) -> str:
    imports = "".join(
        f"import {name.removesuffix('.py')}\n"
        for name in assignment.handouts
        if re.fullmatch(r"\w+\.py", name)
    )
    blocks: dict[object, str] = {None: f"import numpy as np\n{imports}"}
    for function in assignment.functions:
        stub, constructor = _build_stub(assignment, function), function.stages.constructor
        definition = _format_definition(function.stages.main, stub.comment_lines)
        if not constructor:
            blocks[function] = definition
            continue
        if function.layer not in blocks:
            initializer = _format_definition(constructor._replace(name=".__init__"), [], "pass")
            blocks[function.layer] = (
                f"class {constructor.name}:\n{textwrap.indent(initializer, INDENT)}"
            )
        blocks[function.layer] += f"\n{textwrap.indent(definition, INDENT)}"
    return "\n\n".join(blocks.values())


def _format_definition(
    stage: Stage, comment_lines: list[str], body: str = "raise NotImplementedError"
) -> str:
    _, dot, name = stage.name.rpartition(".")
    parameters = [
        item.name
        if item.default is item.empty
        else f"{item.name}={simplify_default(item.default)!r}"
        for item in stage.list_parameters()
    ]
    lines = [*(f"# {line}" for line in comment_lines), body]
    if docstring := stage.get_docstring():
        escaped = docstring.replace("\\", "\\\\")
        escaped = re.sub(r'"(?=""|\Z)', r'\\"', escaped)
        lines.insert(0, f'"""{escaped}{"\n" * ("\n" in escaped)}"""')
    header = f"def {format_call(name, ['self'] * bool(dot) + parameters)}:\n"
    return header + textwrap.indent("\n".join(lines), INDENT) + "\n"


def _build_octave_stubs(assignment: Assignment) -> dict[str, str]:
    texts = {}
    for function in assignment.functions:
        if function.layer:
            raise GraderError(f"{function.name} is a method, so it must be written in Python.")
        stub = _build_stub(assignment, function)
        docstring_lines = function.stages.main.get_docstring().splitlines()
        header = f"function [{', '.join(stub.result_names)}] = {stub.call}"
        comment = "".join(f"  % {line}\n" for line in docstring_lines + stub.comment_lines)
        body = "".join(f"  {name} = 0;\n" for name in stub.result_names)
        texts[f"{function.name}.m"] = f"{header}\n{comment}{body}end\n"
    return texts


def _build_stub(assignment: Assignment, function: Function) -> _Stub:
    parts = assignment.get_parts(function)
    probe = parts[0].draw_probes(Draw(0))[0]
    expected = function.get_expected(probe)
    example = function.adapter.format_example(function.name, function.parameters, list(expected))
    results, _, call = example.rpartition(" = ")
    items = {
        f"{name}[{key!r}]": item
        for name, value in probe.inputs.items()
        if isinstance(value, dict)
        for key, item in value.items()
    }
    shapes = ", ".join(
        f"{name} is {describe_shape(np.asarray(value))}"
        for name, value in {**probe.inputs, **items, **expected}.items()
        if isinstance(value, np.ndarray | int | float)
    )
    sentences = [f"Return {results}."] if results else []
    if not function.outputs:  # the reference returns a dict, or one unnamed result
        is_dict = list(expected) != ["result"]
        sentences = [f"Return a dict with the keys {', '.join(expected)}."] if is_dict else []
    sentences += [f"Sizes vary. In one case, {shapes}."]
    for part in parts:
        number, outputs = assignment.parts.index(part) + 1, ", ".join(part.select_outputs(expected))
        sentences.append(f"Part {number}. {part.title} ({part.points:g} points): {outputs}.")
    comment_lines = [
        *textwrap.wrap(escape_control_characters(sentence), COMMENT_WIDTH_COLUMNS)
        for sentence in sentences
    ]
    return _Stub(call, results.split(", "), comment_lines)
