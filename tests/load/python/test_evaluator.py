"""On-demand evaluation of globals, and their injection by the judge."""

import numpy as np
import pytest
from support.python_loader import (
    DOUBLE,
    F_CALLS_DOUBLE,
    F_READS_K,
    assert_call_error,
    build_notebook,
    call_f,
    describe_call_error,
    load_files,
)

GLOBAL_ASSIGNMENTS = {
    "unrelated statements": "import absent\nd = open('x')\nraise SystemExit\nk = 2\ninput()",
    "computed constant": "import numpy as np\nn = 1 + 1\nk = np.eye(n).sum()",
    "operand reassigned later": "n = 1\nk = n + 1\nn = 50",
    "self-assignment": "k = 4\nk -= 3\nk = k * 2",
    "annotated": "k: Absent = 2\nk: int",
    "deleted": "k = 2\ndel k",
    "reused as a loop variable": "k = 2\nfor k in range(9): pass",
    "list filled by a loop": "s = []\nfor i in range(3):\n  s += [i for _ in 'a']\nk = s[2]",
    "mutating function": "import numpy as np\na = np.eye(2)\nnp.fill_diagonal(a, 2)\nk = a[0, 0]",
    "main guard": "if __name__ == '__main__':\n    k = 2\n    exit()",
    "if": "a = 0\nif a:\n    k = 1\nelif a == 0:\n    k = 2\nelse:\n    k = 3",
    "if on loaded data": "if open('x'):\n    k = 2\nelse:\n    k = 3",
    "with": "import numpy as np\nwith np.errstate():\n    k = 2",
    "with beside a blocked statement": "with open('x') as file:\n    d = file.read()\n    k = 2",
    "mutation on a branch not taken": "s = [2]\nif not s:\n  s.append(input())\ns += []\nk = s[-1]",
    "except clause taken": "try:\n import absent\n k = 1\nexcept ImportError:\n k = 2",
    "except clause not taken": "try:\n import math\n k = 2\nexcept ImportError:\n k = 1",
    "except clause after a name check": "k = 1\ntry:\n unicode\nexcept NameError:\n k = 2",
    "except clause after a call": "k = 2\ntry:\n open('x')\nexcept OSError:\n k = 1",
    "except clause as only assignment": "try:\n open('x')\nexcept OSError:\n k = 2",
    "except clause after its own failure": "k = 1\ntry:\n k = int('a')\nexcept ValueError:\n k = 2",
    "nested except clauses": (
        "k = 2\ntry:\n import absent\nexcept ImportError:\n"
        " try:\n  import math\n except ImportError:\n  k = 1"
    ),
    "finally clause": "try:\n k = 1\nfinally:\n k = 2",
    "global statement": "def setup():\n global k\n k = 2\nsetup()",
    "global statement in a blocked call": "k = 2\ndef setup():\n global k\n k = input()\nsetup()",
    "global statement in a call on data": "k = 5\nn = 2\ndef g(a):\n global k\n k = a\ng(n)",
}


@pytest.mark.parametrize("source", GLOBAL_ASSIGNMENTS.values(), ids=GLOBAL_ASSIGNMENTS)
def test_global_is_evaluated_from_its_assignments(source):
    assert call_f(f"{source}\n{F_READS_K}") == 6


PROGRAMS = {
    "constant assigned after the function": "k = 1\n" + F_READS_K + "k = 2",
    "import in a later cell": build_notebook(
        "", "k = np.add(1, 1)\n" + F_READS_K, "import numpy as np", "oops )"
    ),
    "dict with a blocked entry": (
        "d = {}\nd['k'] = 1\nd.update(k=2)\nd[0] = open('x')\nf = lambda x: d['k'] * x"
    ),
    "list read before its mutation": "s = [0]\nn = len(s)\ns.append(0)\nf = lambda x: len(s)*n*x",
    "more mutations than the recursion limit": (
        "d = {}\n"
        + "".join(f"d[{index}] = 2 * {index}\n" for index in range(1500))
        + "f = lambda x: d[x]"
    ),
    "branch not taken": "import sys\nif sys.version < '3':\n  abs = nope\nf = lambda x: abs(2 * x)",
    "built-in under except": "try:\n abs\nexcept NameError:\n abs = 0\nk = abs(-2)\n" + F_READS_K,
    "shadowed built-in": "def iter(x): return 2 * x\nf = lambda x: iter(x)",
    "last definition": "def f(x): return 0\ndef f(x): return 2 * x",
    "function's name reused": "def f(x): return 2 * x\nf = f(1)\nf, g = 1, 2",
    "callee's name reused": DOUBLE + F_CALLS_DOUBLE + "double = double(4)",
    "callee's name reused with a syntax error": DOUBLE + F_CALLS_DOUBLE + "double = double(4) +",
    "imported function's name reused": {
        "a.py": "from b import double as f\nf = f(1)",
        "b.py": DOUBLE,
    },
    "import's name reused": "from operator import add\nf = lambda x: add(x, x)\nadd = 1 + 1",
    "imported constant reassigned": "from math import e\ne = 1 + 1\nf = lambda x: e * x",
    "callee replaced by an import": (
        "def add(a, b): pass\nimport operator\nadd = operator.add\nf = lambda x: add(x, x)"
    ),
    "built-in's name reused": "def f(x): return sum([x, x])\nsum = f(1)\nsum += 1",
    "built-in's name as a constant": "max = 2\nf = lambda x: max * x",
    "function created by a library": (
        "import operator\ng = operator.methodcaller('__mul__', 2)\nf = lambda x: g(x)"
    ),
    "function attribute": "def f(x): return f.k * x\nf.k = 1\nf.k = 2",
    "default argument": "K = 2\ndef f(x, k=K): return k * x\nK = 9",
    "unused default from a file": "d = open('x')\ndef f(x=d, unused=open('y')): return 2 * x",
    "annotations": "import absent\ndef f(x: absent.Array) -> Undefined: return 2 * x",
    "dataclass with an undefined annotation": """
        from dataclasses import dataclass
        @dataclass
        class C:
            k: Undefined = 2
        def f(x): return C().k * x
    """,
    "counter": "n = 1\ndef f(x):\n global n\n n += 1\n return n * x\nf(open('a'))\nJ = f(1)",
}


@pytest.mark.parametrize("files", PROGRAMS.values(), ids=PROGRAMS)
def test_function_sees_the_globals_it_was_written_for(files):
    assert call_f(files) == 6


@pytest.mark.parametrize(
    ("source", "code", "message_fragment", "line"),
    [
        ("d = {}\nk = d['k']\n" + F_READS_K, "exception", "KeyError: 'k'", 2),
        ("k = 2\nk = 1 / 0\n" + F_READS_K, "exception", "ZeroDivisionError", 2),
        ("try:\n  k = 1 / 0\nfinally: pass\n" + F_READS_K, "exception", "ZeroDivisionError", 2),
        ("k = 2\nif k:\n  k = 1 / 0\n" + F_READS_K, "exception", "ZeroDivisionError", 3),
        ("k.append(1)\n" + F_READS_K, "undefined-name", "`k` is not defined", 1),
        ("k = [1]\nk.append(1 / 0)\n" + F_READS_K, "exception", "ZeroDivisionError", 2),
        ("k = n\nn = k\n" + F_READS_K, "undefined-name", "needs its own result", 2),
        ("k = k + 1\n" + F_READS_K, "undefined-name", "`k` is not defined", 1),
        ("k = 1\nk += int(input())\n" + F_READS_K, "undefined-name", "asking for input", 3),
        ("d = open('a')\ndef f(x, k=d): return k * x", "undefined-name", "loading", 2),
        ("def f(x, k=open('a')): return k * x", "undefined-name", "A default argument of `f`", 1),
        ("a, b, c, k = open('a')\n" + F_READS_K, "undefined-name", "`b` and `c` come from", 2),
    ],
)
def test_failed_assignment_is_reported_when_the_global_is_read(
    source, code, message_fragment, line
):
    assert_call_error(source, code, message_fragment, line)


def test_blocked_statement_in_a_notebook_is_identified_by_cell():
    error_info = describe_call_error(build_notebook("", "k = open('a')", F_READS_K))
    assert "on line 1 of cell 2" in error_info.message


def test_state_persists_between_calls():
    program = load_files("m = 0\nlog = []\ndef f(x):\n  log.append(m)\n  return len(log)")
    assert [program.call("f", [0], {"m": 1}) for _ in range(2)] == [1, 2]


def test_derived_globals_are_recomputed_from_injected_globals():
    program = load_files("""
        import numpy as np
        hidden = 25
        X, y = load('data')
        Theta1 = np.random.rand(2)
        split = hidden * (X.shape[1] + 1)
        def helper(labels=y): return labels + Theta1
        def f(m): return split + helper() + m
    """)
    first_globals = {"X": np.ones((1, 2)), "y": 100, "Theta1": 1000, "hidden": 2}
    second_globals = {"X": np.ones((1, 3)), "y": 0, "Theta1": 0}
    assert program.call("f", [0], first_globals) == 1106
    assert program.call("f", [0], second_globals) == 100


def test_condition_is_reevaluated_from_injected_globals():
    program = load_files("m = 0\nk = 1\nif m:\n  k = 2\n" + F_READS_K)
    assert [program.call("f", [3], {"m": m}) for m in (0, 1)] == [3, 6]


def test_globals_are_injected_into_every_module():
    program = load_files(
        {"a.py": "import b\nm = 0\nf = lambda: b.g() + m", "b.py": "m = 0\ng = lambda: m"}
    )
    assert [program.call("f", [], {"m": m}) for m in (1, 2)] == [2, 4]


def test_function_is_not_replaced_by_an_injected_global():
    assert load_files("def m(x): return 2 * x\nf = lambda x: m(x)").call("f", [3], {"m": 1}) == 6


def test_globals_of_a_handout_are_not_replaced():
    program = load_files(
        "m = 0\nf = lambda: get_m() + m", handouts={"a.py": "m = 1\nget_m = lambda: m"}
    )
    assert program.call("f", [], {"m": 10}) == 11
