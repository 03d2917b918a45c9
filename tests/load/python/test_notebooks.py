"""A notebook means what it means to IPython or marimo."""

import json
import subprocess
import sys

import pytest
from support.python_loader import (
    F_READS_K,
    assert_call_error,
    build_notebook,
    call_f,
    format_notebook,
    get_signature,
    load_files,
)

# Cells that follow `k = 1` and the definition of `f`, with the value of `k` that `f` then uses.
CELLS = {
    "magic in try": ("try:\n  k = 2\n  %reload_ext autoreload\nexcept Exception:\n  pass", 2),
    "magic in if": ("if k:\n  %xmode Plain\n  k = 2", 2),
    "magic in a loop": ("for i in range(2):\n  %precision 3\n  k += 1", 3),
    "only statement of a block": ("if not k:\n  %unknown a\nelse:\n  k = 2", 2),
    "magic in a function": ("def f(x):\n  %who_ls\n  return 2 * x", 2),
    "shell assignment in a function": ("def f(x):\n  a = !echo '('\n  return 2 * x", 2),
    "shell assignment to an item": ("def f(x):\n  d = {}\n  d['a'] = !echo\n  return 2 * x", 2),
    "unbalanced shell assignment": ('a = !echo \\( "it\'s"\nk = 2', 2),
    "magic assignment": ("def f(x):\n  a = %pwd\n  return 2 * x", 2),
    "modulo": ("%pwd\nk = 5 %3\nprint('a = %d' % k)", 2),
    "continued shell command": ("!echo a \\\n  k = 5\nk += 1", 2),
    "continued magic": ("%time k = 1 + \\\n  1\nk += 1", 3),
    "time": ("if k:\n  %time k = 2", 2),
    "time as a value": ("k = %time 1 + 1", 2),
    "time without percent": ("time k = 2", 2),
    "prun": ("%prun -q -l 1 k = 2", 2),
    "timeit": ("%timeit -n1 -r1 k = 2", 1),
    "timeit cell": ("%%timeit -n1 -r1\nk = 2\ndef f(x): return 0", 1),
    "time cell": ("\n%%time\nk = 2", 2),
    "stacked cell magics": ("%%capture\n%%time\nk = 2", 2),
    "timeit under capture": ("%%capture\n%%timeit -n1 -r1\nk = 2", 1),
    "markdown cell magic": ("%%markdown\nk = 2", 1),
    "help": ("if k:\n  len?\n  ?len\n  str.*find*?\n  k = 2", 2),
    "help in a function": ("def f(x):\n  len??\n  return 2 * x", 2),
    "question in a comment": ("%pwd\nk = 2  # why?", 2),
    "Python prompts": (">>> def f(x):\n...     y = (2 *\n...  x)\n...     return y\n...\n>>> k", 2),
    "indented prompts": ("  >>> k = 2\n  >>> k += 1", 3),
    "IPython prompts": ("In [1]: def f(x):\n   ...:     return 2 * x\n   ...:", 2),
    "prompt that parses": ("In [7]: k = 2", 2),
    "prompt in a docstring": ("%pwd\ndef f(x):\n  '''\n  >>> k = 5\n  '''\n  return 2 * x", 2),
    "variable named as a magic": ("%pwd\ntime = 2\nk = time if time else 0", 2),
    "exported cell magic": ("get_ipython().run_cell_magic('time', '', 'k = 2\\nk += 1')", 3),
    "exported line magic": ("get_ipython().run_line_magic('time', 'k = 2')", 2),
    "exported timeit": ("get_ipython().run_cell_magic('timeit', '-n1 -r1', 'k = 2')", 1),
    "test for Colab": ("if 'google.colab' in str(get_ipython()):\n  k = 2", 1),
}


FIRST_CELL = "k = 1\n" + F_READS_K
# Executed in a subprocess, because a shell replaces `__main__` and several hooks.
IPYTHON_SCRIPT = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(ipython_dir=".")
results = []
for cells in json.load(sys.stdin):
    for cell in cells:
        shell.run_cell(cell).raise_error()
    results.append(shell.user_ns["f"](1))
print("\\n" + json.dumps(results))
"""


@pytest.mark.parametrize(("source", "expected_factor"), CELLS.values(), ids=CELLS)
def test_cell_has_the_expected_effect(source, expected_factor):
    program = load_files(build_notebook(FIRST_CELL, source))
    assert (program.call("f", [1], {}), program.syntax_errors) == (expected_factor, [])


@pytest.mark.skipif(sys.platform == "win32", reason="the shell commands use POSIX quoting")
def test_expected_effects_are_those_of_ipython(tmp_path):
    notebooks = json.dumps([[FIRST_CELL, source] for source, _ in CELLS.values()])
    output = subprocess.check_output(
        [sys.executable, "-c", IPYTHON_SCRIPT], input=notebooks, text=True, cwd=tmp_path
    )
    assert json.loads(output.splitlines()[-1]) == [factor for _, factor in CELLS.values()]


def test_line_numbers_are_preserved():
    source = "!echo \\\n a\n>>> def f(x):\n...   a = !ls \\\n...    b\n...   return 1 / 0"
    assert_call_error(build_notebook(source), "exception", "ZeroDivisionError", 6)


def test_output_of_a_shell_command_is_unavailable():
    notebook = build_notebook("k = 2\nk = !nproc\n" + F_READS_K)
    assert_call_error(notebook, "undefined-name", "does not run", 3)


def test_cell_magic_may_follow_a_comment():
    assert call_f(build_notebook("k = 2\n" + F_READS_K, "#@title Speed\n%%timeit\nk = 1")) == 6


def test_script_is_run_from_an_indented_magic():
    notebook = build_notebook("try:\n  %run lib.py\nexcept OSError:\n  pass\n" + F_READS_K)
    assert call_f({**notebook, "lib.py": "k = 2"}) == 6


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"metadata": {"tags": ["slow", "skip-execution"]}}, 6),
        ({"metadata": {"tags": ["nbval-skip"]}}, 6),
        ({"metadata": {"tags": ["no_execute"]}}, 6),
        ({"metadata": {"run_control": {"frozen": True}}}, 6),
        ({"source": "#| echo: true\n#| eval: false\nk = 1"}, 6),
        ({"cell_type": "raw"}, 6),
        ({"metadata": {"tags": ["remove-cell", "raises-exception", "skip-output", 1]}}, 3),
        ({"metadata": {"run_control": {"frozen": False}, "tags": None}}, 3),
    ],
)
def test_cell_is_skipped_if_marked(fields, expected):
    notebook = json.loads(format_notebook("k = 2\n" + F_READS_K, "k = 1"))
    notebook["cells"][1] |= fields
    assert call_f({"work.ipynb": json.dumps(notebook)}) == expected


LOG_LINES = ["print cost: return X.values['a'] (", ">>> for i in xrange(3)", "In [1]: %%bash"]


@pytest.mark.parametrize("magic", ["", "%pwd\n"])
@pytest.mark.parametrize("template", ["{comments}", '  """\n{text}"""\n'])
def test_pasted_log_changes_nothing(magic, template):
    lines = [f"{line}\n" for line in LOG_LINES] * 7000
    log = template.format(text="".join(lines), comments="".join(f"# {line}" for line in lines))
    source = f"{magic}def f(X):\n{log}  return range(X)\n"
    (signature,) = (program := load_files(source)).functions
    assert (signature.dataframe_parameters, signature.lookup_keys) == ([], [])
    assert (program.call("f", [3], {}), program.syntax_errors) == (range(3), [])


MARIMO_NOTEBOOK = """
    import marimo
    app = marimo.App(width="medium")
    with app.setup:
        import math

    @app.cell(hide_code=True)
    def _(Scale, k):
        _offset = 0
        def f(x):
            return Scale().apply(k) * x + _offset
        return (f,)

    @app.cell
    def _(floor):
        _offset = 1
        k = floor(1.5) + _offset
        return (k,)

    @app.cell(disabled=True)
    def _():
        def draft(x): pass
        return

    @app.function
    def floor(x):
        return math.floor(x)

    @app.class_definition
    class Scale:
        def apply(self, x): return x

    if __name__ == "__main__":
        app.run()
"""


def test_marimo_cells_are_top_level_code():
    program = load_files(MARIMO_NOTEBOOK)
    assert [signature.name for signature in program.functions] == ["f", "floor", "Scale.apply"]
    assert program.call("f", [3], {}) == 6
    assert get_signature(MARIMO_NOTEBOOK).location.line == 10
