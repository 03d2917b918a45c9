"""Error recovery, and the translation of IPython and Python 2 syntax."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.python_loader import (
    DOUBLE,
    F_READS_K,
    assert_call_error,
    build_notebook,
    call_f,
    get_signature,
    load_files,
)

from grader.load.cell import Cell
from grader.load.program import LoadError
from grader.load.python.parsing import parse_cell

DIALECTS = {
    "Python 2": """
        def f(x):
            print 'a', x,
            print
            if x <> 1: print 'b%d' % (x)
            try: print('a'), (x)
            except ValueError, e:
                raise TypeError, 'c'
            return 2 * x
    """,
    "Python 2 on one line": "def g(): print 1\ndef f(x):\n if g(): raise E, 'a'\n return 2L * x",
    "Python 2 except": "def f(x):\n  print x\n  try: 1 / 0\n  except Exception, e: return 2 * x",
    "Python 2 print that parses": "def f(x):\n  print ('%d') % x\n  print >>out, x\n  return 2 * x",
    "Python 2 Windows path": "def f(x):\n  'see C:\\Users'\n  return 2 * x",
    "Python 2 map returns a list": "print 'a'\nf = lambda x: map(abs, [2 * x])[0]",
    "Python 2 xrange": "def f(x):\n  for i in xrange(1): return (range(x) + [6])[-1]",
    "tab width 8": "def f(x):\n    if x:\n\tx *= 2\n    return x",
    "tab width 4": "def f(x):\n    x *= 2\n\treturn x",
    "magics": build_notebook(
        "%matplotlib inline\n!echo 'a (\nf?\n%time k = 2", "%%time\n" + F_READS_K
    ),
    "magic in a function": "def f(x):\n  %matplotlib inline\n  !ls\n  return 2 * x",
    "cell in another language": build_notebook(DOUBLE + "f = double", "%%bash\ndef f(x): pass"),
    "indented cell": build_notebook("  k = 2\n  " + F_READS_K + "#"),
}


@pytest.mark.parametrize("files", DIALECTS.values(), ids=DIALECTS)
def test_dialect_is_translated(files):
    assert call_f(files) == 6


@pytest.mark.parametrize(
    "line", ["%who", "np.sum?", "files = !ls", "pip install numpy", "cd data", "!echo ( '"]
)
def test_ipython_command_is_not_a_syntax_error(line):
    assert load_files(f"{line}\n{DOUBLE}").syntax_errors == []


def test_print_call_is_kept_beside_a_python2_print(capsys):
    call_f("def f(x):\n  print ('%d') % x\n  print('kept')\n  str(x).format(print('also'))")
    assert capsys.readouterr().out == "kept\nalso\n"


UNRELATED_SYNTAX_ERRORS = {
    "before and after": "a = (1,\nk = 2\nb = 'open\ndef g(:\n  pass\n" + F_READS_K + "for i\n pass",
    "in an earlier definition": "def f(x:\n  return 0\ndef f(x): return 2 * x",
    "in the main guard": F_READS_K + "if __name__ == '__main__':\n    1 +* 2\n    k = 2",
    "in an empty main guard": "k = 2\n" + F_READS_K + "if __name__ == '__main__':",
    "misspelled def": "def f(x):\n  if x: return 2 * x\ndeff g(x):\n  return x",
    "return after a complete function": "def f(x):\n  return 2 * x\nk = 1\nreturn k",
    "after a function without return": "def g():\n  pass\nk = 2\n1 +* 2\n" + F_READS_K,
    "beside an else clause": "1 +* 2\nif 0:\n  k = 1\nelse:\n  k = 2\n" + F_READS_K,
    "beside a decorator": "1 +* 2\nd = lambda g: lambda x: 2 * g(x)\n@d\ndef f(x): return x",
    "beside unindented brackets": "1 +* 2\nk = sum([  # (\n1,\n1])\n" + F_READS_K,
}


@pytest.mark.parametrize("source", UNRELATED_SYNTAX_ERRORS.values(), ids=UNRELATED_SYNTAX_ERRORS)
def test_syntax_error_in_another_statement_is_skipped(source):
    program = load_files(source)
    assert program.call("f", [3], {}) == 6
    assert program.syntax_errors


@pytest.mark.parametrize(
    ("source", "message_fragment", "line"),
    [
        ("def f(x): return 6\ndef f(x):\n  x = 1 +\n  return x", "invalid", 3),
        ("def f(x):\n  y = (x\n  return y\n" + DOUBLE, "never closed", 2),
        ("def f(x):\n  y = 1\nz = 2\n  return y", "indent", 4),
        ("def f(x):\n  y = 1\nreturn y", "outside the function", 3),
        ("def f(x):\n  y = 1\nif y:\n  return y", "outside the function", 4),
        ("def f(x):\n  % comment\n  return x", "invalid", 2),
        ("def f(x, lambda):\n  return x", "`lambda_`", 1),
        ("def f(x):\n  break", "loop", 2),
        ("\n\ndef f(x):\n  if x:\n  return x", "on line 4", 5),
        ("@wraps\ndef f(x)\n  return x", "expected ':'", 2),
        ("f = lambda x: x +", "invalid", 1),
        ("def f(x):\n    if x:\n        x = 1\n\tx = 2\n    return x", "tabs", 4),
        ("def f(x):\n    x = 1\n\tx = 2\n    return x +", "invalid", 4),
        ("import numpy as np,\nf = lambda x: np.e", "cannot read", 1),
        ("k = 2\nk = 2 +\n" + F_READS_K, "invalid", 2),
        ("def g(:\n  1\ndef f(x):\n  try: g()\n  except: return 0", "invalid", 1),
    ],
)
def test_syntax_error_in_required_statement_is_reported(source, message_fragment, line):
    assert_call_error(source, "syntax-error", message_fragment, line)


def test_syntax_errors_of_a_module_without_used_functions_are_omitted():
    program = load_files({"a.py": "from b import k\n" + F_READS_K, "b.py": "k = 2\n1 +* 2"})
    assert program.syntax_errors == []


def test_long_import_chain_raises_load_error():
    files = {f"m{index}.py": f"import m{index + 1}" for index in range(400)}
    with pytest.raises(LoadError, match="too deeply"):
        load_files(files)


SOURCE_FRAGMENTS = [
    *("def g(a):", "def ", "class C:", "return a", "if a:", "else:", "try:", "except:", "@g"),
    *("if __name__ == '__main__':", "from . import *", "import a.b", "a = ", "a", "g", "lambda"),
    *("print a", "%run ", "%%time", "!", "\n", "\n", "\n  ", "\n\t", "(", ")", "'", "#", "\\", "."),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(SOURCE_FRAGMENTS), max_size=25).map("".join))
def test_arbitrary_text_in_other_cells_does_not_affect_a_function(text):
    assert call_f(build_notebook(text, "def f(x): return 2 * x", text)) == 6


VALID_STATEMENTS = [
    "a = 1  # it's (",
    "b = [\n1,\n  2]",
    "c = '''\ndef not_code(:\n'''",
    "d = 1 + \\\n2",
    "@g\ndef h(x):\n\n    return x",
    "try:\n    e = '#'\nexcept E:\n    pass",
    "",
]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.sampled_from(VALID_STATEMENTS), max_size=6).map("\n".join))
def test_recovery_preserves_valid_statements_and_their_positions(source):
    *actual, _ = parse_cell(Cell("main.py", None, source + "\n1 +* 2"))
    assert ast.compare(ast.Module(actual), ast.parse(source), compare_attributes=True)


def test_unbalanced_shell_command_does_not_absorb_the_following_lines():
    assert call_f("def f(x):\n  !echo (\n  return 2 * x") == 6


def test_comment_does_not_affect_python2_translation():
    assert call_f("def f(x):\n  print x  # the input\n  return 2 * x") == 6


def test_invalid_lambda_keeps_its_parameters():
    assert get_signature("f = lambda a, b: a +").parameters == ["a", "b"]
