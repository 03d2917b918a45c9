"""Translate IPython's syntax to Python, preserving line numbers.

IPython's own transformer does not serve here: it drops and joins lines, and leaves the code in
`%time` and `%%time` as a string. The tests compare the results with those of an IPython shell.
"""

import ast
import re
from typing import NamedTuple

from grader.load.cell import Cell

# The left side of `files = !ls` or `results["a"] = %timeit -o f()`.
_ASSIGNMENT_PATTERN = r"(?:[\w.,() \t]|\[[^\]\n]*\])++=[ \t]*+(?=!|%[a-zA-Z])"
# A magic, shell command or help request. Its quotes and brackets need not be balanced.
ESCAPE_PATTERN = rf"[ \t]*+(?:{_ASSIGNMENT_PATTERN})?[%!?](?:\\\n|[^\n])*"

# Those of IPython, its kernel and common extensions.
_LINE_MAGICS = (
    "aimport|alias|autoawait|autocall|automagic|autoreload|autosave|bookmark|cat|cd|clear|colors"
    "|conda|config|cp|debug|dhist|dirs|env|gui|hist|history|killbgscripts|less|ll|load|load_ext"
    "|logoff|logon|logstart|logstop|lprun|ls|lsmagic|magic|mamba|matplotlib|memit|micromamba|mkdir"
    "|more|mprun|mv|notebook|page|pdb|pdef|pdoc|pfile|pinfo2?|pip3?|popd|pprint|precision|prun"
    "|psearch|psource|pushd|pwd|pycat|pylab|quickref|reload_ext|reset|reset_selective|rm|rmdir|run"
    "|save|sc|set_env|store|sx|system|tb|tensorboard|tensorflow_version|time|timeit|unload_ext|uv"
    "|watermark|who|who_ls|whos|xdel|xmode"
)
# Cell magics that execute their body in the notebook's namespace. `%%timeit` uses a function's.
_PYTHON_CELL_MAGICS = (
    *("time", "capture", "prun", "debug"),
    *("memit", "mprun", "snakeviz", "pyinstrument", "notify", "black", "ipytest"),
)
# A line magic that executes a statement in the caller's namespace, with its options.
_STATEMENT_MAGIC_PATTERN = r"%(?:time|prun)\s+(?:(?:-[lsTD]\s*\S+|-[rq]+|--[\w-]+)\s+)*(?=\S)"
_HELP_PATTERN = r"\?|.*[\w*\]]\?\??\Z"
# The first line of an input, and its continuation lines, as a terminal displays them.
_PROMPT_PATTERN = r"[ \t]*(?:>>>|In \[[\d ]+\]:)"
_PROMPTED_INPUT_PATTERN = rf"(?m)^{_PROMPT_PATTERN}.*(?:\n[ \t]*\.\.\..*)*"


class CellMagic(NamedTuple):
    name: str
    arguments: list[str]


def find_non_python_magic(cell: Cell) -> CellMagic | None:
    """Return the cell magic that keeps `cell` from executing in the notebook's namespace."""
    if "%%" not in cell.text:
        return None
    for line in map(str.strip, cell.lines):
        # Colab permits comments, such as a cell's title, before the magic.
        if not line or (line.startswith("#") and cell.number is not None):
            continue
        match = re.fullmatch(r"%%(\w+)(\s.*)?", line)
        if match is None:
            break
        if match[1] not in _PYTHON_CELL_MAGICS:
            return CellMagic(match[1], (match[2] or "").split())
    return None


def has_prompt(code: str) -> bool:
    return re.match(_PROMPT_PATTERN, code) is not None


def is_parsed_prompt(statement: ast.stmt) -> bool:
    """Return whether `statement` is `In [1]: x = 2`, which Python parses as an annotation."""
    match statement:
        case ast.AnnAssign(ast.Subscript(ast.Name("In"))):
            return True
    return False


def strip_prompts(text: str) -> str:
    """Remove `>>>`, `In [1]:` and their continuation prompts from a pasted session."""
    prefix_regex = re.compile(rf"(?m)^(?:{_PROMPT_PATTERN}|[ \t]*\.{{3,}}:?) ?")
    return re.sub(_PROMPTED_INPUT_PATTERN, lambda match: prefix_regex.sub("", match[0]), text)


def translate_line(code: str, is_in_function: bool) -> str:
    """Return the Python for the logical line `code`, which has no indentation."""
    assignment = re.match(_ASSIGNMENT_PATTERN, code)
    target = assignment[0] if assignment else ""
    command = code.removeprefix(target)
    if not is_in_function and re.match(rf"(?:{_LINE_MAGICS}) +(?!if |in |is )[\w/~'\"]", code):
        command = f"%{code}"  # IPython accepts `pip install numpy` without the `%`
    if magic := re.match(_STATEMENT_MAGIC_PATTERN, command):
        return target + translate_line(command[magic.end() :], is_in_function)
    if re.match(r"%(?:run|pylab)\b", command) and not is_in_function:
        # The form that IPython writes when it exports a script, so `module` handles only that.
        name, _, arguments = command[1:].partition(" ")
        return f"get_ipython().run_line_magic({name!r}, {arguments!r})"
    # In a function, an unknown magic is an error, such as a comment in Octave's syntax.
    magic_pattern = rf"%(?:{_LINE_MAGICS})\b" if is_in_function else "%"
    if re.match(f"!|{magic_pattern}|{_HELP_PATTERN}", command):
        return f"{target}get_ipython().getoutput()" if target else "pass"
    return code


def find_exported_code(statement: ast.stmt) -> str | None:
    """Return the code that a `%time` or `%%time` executes, in a script exported from a notebook."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), nodes)):
            match method, [getattr(node, "value", None) for node in nodes]:
                case "run_cell_magic", [name, _, str(body)] if name in _PYTHON_CELL_MAGICS:
                    return body
                case "run_line_magic", ["time" | "prun" as name, str(line)]:
                    return f"%{name} {line}"
                case "magic", [str(line)] if line.startswith("time "):
                    return f"%{line}"
    return None


class InertShell:
    """The result of `get_ipython()`. Its commands are not executed, and have no output."""

    def _ignore_command(self, *_: object) -> list[str]:
        return []

    getoutput = system = magic = run_line_magic = run_cell_magic = _ignore_command
