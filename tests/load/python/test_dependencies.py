"""Static detection of side effects, and the classification of injectable globals."""

import pytest
from support.python_loader import F_READS_K, assert_call_error, call_f, get_signature, load_files

BLOCKED_SOURCES = {
    "k = loadmat('a')": "loading a file on line 1",
    "with open('a') as k: pass": "loading",
    "k = pd.read_csv('a')": "loading",
    "k = datasets.load_iris()": "loading",
    "k = requests.get(url)": "loading",
    "def get(): return open('a')\nk = get()": "loading",
    "def get(n): return get(n - 1) if n else open('a')\nk = get(1)": "loading",
    "def get(open): return open('a')\ndef open(a): pass\nk = get(0)": "loading",
    "class File: pass\nk = File()": "loading",
    "k = [open(name) for name in 'ab']": "loading",
    "class k:\n  data = open('a')": "loading",
    "k = int(input())": "asking for input",
    "k = parser.parse_args()": "asking for input",
    "k = plt.gca()": "plotting",
    "k = axes.imshow(a)": "plotting",
    "k = optimize.fmin_cg(g, 0)": "training",
    "k = network.train()": "training",
    "k = 9\nwhile k:\n  k -= k / 2": "training on line 2",
    "k = 9\nfor i in range(5):\n  k = k - 0.1 * k": "training on line 2",
    "k = estimator.fit(a, b)": "training",
    "k = Estimator()\nk.fit(a, y=b)": "training on line 2",
    "def build(): return Estimator().fit(a, b)\nk = build()": "training",
}


@pytest.mark.parametrize(("source", "message_fragment"), BLOCKED_SOURCES.items())
def test_statement_with_a_side_effect_is_not_executed(source, message_fragment):
    last_line = source.count("\n") + 2
    assert_call_error(f"{source}\n{F_READS_K}", "undefined-name", message_fragment, last_line)


EXECUTED_SOURCES = {
    "random numbers": "import random\nk = random.randint(2, 2)",
    "learner's function with a library's name": "def load_size(): return 2\nk = load_size()",
    "loop without a decrement": "k = 0\nfor i in range(2):\n  k += 1",
    "loop that subtracts from another name": "for i in range(2):\n  k = 3 - i * i",
    "loop that subtracts a constant": "s = [3]\nfor i in range(1):\n  s[i] -= 1\nk = s[0]",
    "decrement without a loop": "k = 3\nk -= 1",
    "encoder fitted to one argument": (
        "class Encoder:\n  def fit(self, a): return len(a)\nk = Encoder().fit('ab')"
    ),
    "plain function named fit": "def fit(a, b): return a + b\nk = fit(1, 1)",
    "method of an object named model": "model = {'size': 2}\nk = model.get('size')",
}


@pytest.mark.parametrize("source", EXECUTED_SOURCES.values(), ids=EXECUTED_SOURCES)
def test_statement_without_a_blocking_effect_is_executed(source):
    assert call_f(f"{source}\n{F_READS_K}") == 6


@pytest.mark.parametrize(
    ("source", "expected_data", "expected_constants"),
    [
        ("m = 5", [], ["m"]),
        ("m = len('abc')", [], ["m"]),
        ("from math import *\nm = floor(2.5)", [], ["m"]),
        ("m = open('a')\nm = 5", [], ["m"]),
        ("m = open('a')\nif True:\n  m = 5", [], ["m"]),
        ("m = None", ["m"], []),
        ("m = 5 +", ["m"], []),
        ("m = undefined", ["m"], []),
        ("m = np.random.choice(5)", ["m"], []),
        ("X = open('a')\nm = len(X)", ["m"], []),
        ("from absent import *", ["m"], []),
        ("def g(a):\n  global m\n  m = len(a)\ng(data)", ["m"], []),
        ("def g(): pass\nfor m in sizes: g()", ["m"], []),
        ("for m in range(3): print(m)", [], []),
        ("def g(): m.append(1)\ng()", [], []),
        ("", [], []),
        ("import math as m", [], []),
        ("def m(): pass", [], []),
    ],
)
def test_injectable_global_is_classified_by_its_assignment(
    source, expected_data, expected_constants
):
    signature = get_signature(f"{source}\ndef f(x): return m")
    assert signature.data_globals == expected_data
    assert signature.constant_globals == expected_constants


def test_globals_read_through_callees_and_derived_globals_are_listed():
    signature = get_signature("""
        import numpy as np
        hidden = 25
        X, y = load('data')
        Theta1 = np.random.rand(2)
        split = hidden * (X.shape[1] + 1)
        def helper(labels=y): return labels + Theta1
        def f(m): return split + helper() + m
    """)
    assert signature.data_globals == ["Theta1", "X", "y"]
    assert signature.constant_globals == ["hidden"]
    assert signature.callees == ["helper"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("m = 1; return m", []),
        ("return [m for m in x]", []),
        ("return [m for m in m]", ["m"]),
        ("return lambda m: m", []),
        ("return lambda: m", ["m"]),
        ("return [lambda: m for _ in x]", ["m"]),
        ("return str(m).strip()", ["m"]),
        ("global m; m += 1", ["m"]),
        ("try: pass\n  except Exception as m: return m", []),
    ],
)
def test_reads_follow_python_scoping_rules(body, expected):
    assert get_signature(f"m = 5\ndef f(x):\n  {body}").constant_globals == expected


def test_constant_imported_from_a_sibling_is_injectable():
    files = {"a.py": "from b import m\nf = lambda x: m", "b.py": "hidden = 5\nm = hidden + 1"}
    assert get_signature(files).constant_globals == ["hidden", "m"]


def test_data_imported_from_a_sibling_is_classified_as_data():
    files = {"a.py": "from b import size as m\nf = lambda x: m", "b.py": "size = open('a')"}
    assert get_signature(files).data_globals == ["m"]


def test_builtins_and_dunder_names_are_never_injectable():
    source = "from absent import *\ndef f(x): return len(__name__) + size"
    (signature,) = load_files(source, injectable_globals_pattern=".*").functions
    assert (signature.data_globals, signature.constant_globals) == (["size"], [])
