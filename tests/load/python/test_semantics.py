"""The loader computes what Python computes when it executes the same program from the top."""

import random
import sys
from textwrap import dedent

import numpy as np
import pytest
from support.python_loader import F_READS_K, assert_call_error, call_f, get_signature, load_files

# Each program sets `k`, which `f(3)` multiplies by 3.
SETUP_PROGRAMS = {
    "200 assignments": "k = 0\n" + "k = k + 1\n" * 200,
    "200 alternating assignments": "k = 0\n" + "j = k + 1\nk = j\n" * 200,
    "200 conditional assignments": "k = 1\n" + "if k:\n  k = k + 1\n" * 200,
    "200 conversions": "k = 2\n" + "k = abs(k)\n" * 200,
    "200 definitions": "".join(f"def g(): return {index}\n" for index in range(200)) + "k = g()",
    "200 calls": "k = 0\ndef g(a):\n global k\n k += a\n" + "g(k % 2 + 1)\n" * 200,
    "callee reads an earlier value": "n = 1\ndef g(): return n\nk = g()\nn = 5",
    "callee is redefined": "def h(): return 1\ndef g(): return h()\nk = g()\ndef h(): return 5",
    "built-in shadowed later": "k = sum([1, 2])\nsum = 0",
    "star import shadowed later": "from math import *\nk = e\ne = 0.1",
    "empty loop": "k = 1\nfor i in []:\n  k = 5",
    "assignment expression": "k = 1\nprint([k := i for i in range(3)])",
    "match statement": "match [1, 2]:\n  case [_, *rest]: pass\nk = rest[0]",
    "alias": "s = [1]\nt = s\nt.append(2)\nk = len(s)",
    "chained assignment": "s = t = []\nt += [1]\nk = len(s)",
    "nested list": "d = {'a': []}\nn = len(d['a'])\nd['a'].append(1)\nk = len(d['a']) + 10 * n",
    "loop over rows": "s = [[1], [2]]\nfor row in s:\n  row[0] *= 5\nk = s[1][0]",
    "array view": """
        import numpy as np
        a = np.eye(3, order='F')
        v = a[::-1, 1]
        v += 2
        k = a[0, 1]
    """,
    "base of a view": """
        import numpy as np
        a = np.ones(4)
        v = a.reshape(2, 2).T
        a[1] = 7
        k = v[1, 0]
    """,
    "out argument": "import numpy as np\na = np.ones(2)\nnp.exp(a, out=a)\nk = a[0]",
    "pop as a value": "s = [1, 2]\nlast = s.pop()\nk = len(s)",
    "del of an item": "s = [1, 2]\ndel s[0]\nk = s[0]",
    "del restores a built-in": "max = 1\ndel max\nk = max(2, 3)",
    "del before an existence check": "n = 1\ndel n\ntry:\n k = n\nexcept NameError:\n k = 2",
    "function mutates a global": "d = {'k': 1}\ndef g(a): d['k'] = a\nn = 4\ng(n)\nk = d['k']",
    "function mutates its argument": """
        def g(a): a[0] = 5
        def h(b): g(a=b)
        s = [1]
        h(s)
        k = s[0]
    """,
    "global set by a callee": "def g():\n global k\n k = 4\ndef h(): return g()\nk = 1\nr = h()",
    "method mutates its object": """
        class C:
            def __init__(self): self.k = 1
            def scale(self, a): self.k *= a
        c = C()
        n = c.k
        c.scale(4)
        k = c.k + 10 * n
    """,
    "object held by another": """
        from types import SimpleNamespace
        class Net:
            def __init__(self, options): self.options = options
        options = SimpleNamespace(k=1)
        net = Net(options)
        options.k = 4
        k = net.options.k
    """,
    "class variable read from an instance": "class C:\n  k = 1\nc = C()\nC.k = 4\nk = c.k",
    "class variable": "class C:\n  k = 1\nclass D(C): pass\nC.k = 4\nk = D.k",
    "class method": """
        class C:
         k = 1
         @classmethod
         def set(cls, a): cls.k = a
        C.set(4)
        k = C.k
    """,
    "class body reads a global": """
        n = 2
        class C:
         s = [n for _ in 'a']
         def g(_): 0
        n = 5
        k = C.s[0]
    """,
    "ClassVar": """
        import dataclasses, typing
        @dataclasses.dataclass
        class C:
            HALF: typing.ClassVar[float] = 0.5
            size: int
            scale: dataclasses.InitVar[int] = 2
            def __post_init__(self, scale): self.size *= scale
        k = C(3).size * C.HALF
    """,
    "ClassVar beside an undefined annotation": """
        from __future__ import annotations
        from dataclasses import dataclass
        from typing import ClassVar
        @dataclass
        class C:
            other: Undefined
            HALF: ClassVar[Undefined] = 0.5
            size: int
        k = C(1, 3).size * C.HALF
    """,
    "NamedTuple and Enum": """
        import enum, typing
        class Mode(enum.Enum):
            A = 4
        class Options(typing.NamedTuple):
            mode: Mode = Mode.A
        s = [Options(), Mode.A]
        s.append(0)
        k = s[0].mode.value * (s[1] is Mode.A)
    """,
    "singledispatch": """
        from functools import singledispatch
        @singledispatch
        def g(a): return 0
        @g.register
        def _(a: int | float): return 1
        @g.register(str)
        def _(a): return 10
        g.register(list, lambda a: 100)
        k = g(1) + g('a') + g([])
    """,
    "lru_cache": """
        import functools
        @functools.lru_cache(9)
        def g(n): return n and n + g(n - 1)
        k = g(4)
    """,
    "registering decorator": """
        table = {}
        def register(name):
            def decorate(function):
                table[name] = function
                return function
            return decorate
        @register('a')
        def g(): return 4
        k = table['a']()
    """,
    "registry object": """
        class Registry(dict):
            def enroll(self, function): self[function.__name__] = function
        registry = Registry()
        @registry.enroll
        def g(): return 4
        k = registry['g']()
    """,
    "context manager": """
        from contextlib import contextmanager
        @contextmanager
        def g(): yield 1, 4
        with g() as (j, k): pass
    """,
    "suppress": """
        import contextlib
        k = 2
        with contextlib.suppress(ImportError):
         import absent
         k = 1
    """,
    "try ends at its first error": "k = 2\ntry:\n import absent\n k = 1\nexcept ImportError: pass",
    "first matching except clause": """
        k = 1
        try: import absent
        except KeyError: k = 2
        except (OSError, ImportError): k = 3
        except: k = 4
    """,
    "try with else": "k = 2\ntry:\n import absent\nexcept ImportError: pass\nelse:\n k = 1",
    "raise in a branch of try": "k = 2\ntry:\n if k > 5: raise OSError\nexcept OSError:\n k = 1",
    "conditional definition": """
        n = 0
        if n:
         def g(): return 1
        else:
         def g(): return 2
        k = g()
    """,
    "thread pool": """
        from concurrent.futures import ThreadPoolExecutor
        n = 2
        def g(a): return a * n
        with ThreadPoolExecutor(2) as pool:
            k = sum(pool.map(g, range(4)))
    """,
}
# Each program stores the result of its own last call, `f(3)`, in `result`.
CALLING_PROGRAMS = {
    "constant rebound": F_READS_K + "k = 2\nresult = f(3)\nk = 5",
    "several calls": F_READS_K + "k = 1\nf(3)\nk = 2\nresult = f(3)\nk = 5",
    "list converted": "s = []\ndef f(x):\n s.append(x)\n return x\nresult = f(3)\ns = tuple(s)",
    "dict mutated": "d = {'k': 2}\nf = lambda x: d['k'] * x\nresult = f(3)\nd['k'] = 5",
    "helper redefined": "g = lambda: 2\nf = lambda x: g() * x\nresult = f(3)\ng = lambda: 5",
    "import replaced": "from math import e\nf = lambda x: e * x\nresult = f(3)\ne = 0.1",
    "star import shadowed": "from math import *\nf = lambda x: e * x\nresult = f(3)\ne = 0.1",
    "indirect call": F_READS_K + "k = 2\ndef g(): return f(3)\nresult = g()\nk = 5",
    "passed as an argument": F_READS_K + "k = 2\n(result,) = map(f, [3])\nk = 5",
    "loop variable": F_READS_K + "k = 2\nfor k in range(5): pass\nresult = f(3)",
    "loop around the call": F_READS_K + "for k in [2]:\n  result = f(3)",
    "deleted afterwards": F_READS_K + "k = 2\nresult = f(3)\ndel k",
    "set by main": F_READS_K
    + "k = 1\ndef main():\n global k\n k += 1\n return f(3)\nresult = main()",
    "200 wrappers": "def wrap(g): return lambda x: g(x) + 1\ndef f(x): return x\n"
    + "f = wrap(f)\n" * 200
    + "result = f(3)",
    "threads read globals": """
        from concurrent.futures import ThreadPoolExecutor
        import time
        k = time.sleep(0.02) or 2
        def f(x):
            with ThreadPoolExecutor(3) as pool:
                return sum(pool.map(lambda a: a * k, range(x)))
        result = f(3)
    """,
}
PROGRAMS = {
    **{name: f"{dedent(text)}\n{F_READS_K}result = f(3)" for name, text in SETUP_PROGRAMS.items()},
    **{name: dedent(text) for name, text in CALLING_PROGRAMS.items()},
}


def execute_program(source):
    namespace = {"__name__": "__main__"}
    exec(source.replace("from __future__ import annotations", ""), namespace)
    return namespace["result"]


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_call_equals_the_programs_own_call(source):
    recursion_limit = sys.getrecursionlimit()
    assert call_f(source) == execute_program(source)
    assert sys.getrecursionlimit() == recursion_limit


PRELUDE = """\
import numpy as np
class Box:
    def __init__(self, items): self.items, self.count = items, 0
    def put(self, item): self.items.append(item)
    def bump(self): self.count += 1
def get(): return a + len(s)
def assign(value):
    global b
    b = value
def push(items): items.append(a)
def log(value):
    t.append(value)
    return len(t)
def f(x): return repr((a, b, s, t, d, box.items, box.count, v.tolist(), w.tolist(), get()))
a, b, s, t, d = 1, 2, [3], [4], {'s': [5]}
box = Box([6])
v = np.arange(4)
w = np.ones(2, int)
"""
STATEMENTS = [
    *("a = b + 1", "b = a * 2", "a += b", "a, b = b, a", "a = get()", "b = sum(s)", "assign(a)"),
    *("s = [a]", "t = s", "s, t = t, s", "s = t = [b]", "t = list(s)", "s = s + [1]", "s += [b]"),
    *("s.append(b)", "t[0] = a", "push(s)", "push(d['s'])", "a = log(b)", "t.reverse()"),
    *("d['s'] = s", "t = d['s']", "d = {'s': t}", "d['s'].append(a)", "d.update(s=t)"),
    *("box = Box(s)", "box.put(a)", "box.bump()", "box.items = t", "s = box.items"),
    *("a = box.count", "w = v[1:3]", "w = v[::-2]", "w += 1", "v[1] = a % 9", "v = v * 2"),
    *("b = int(w[0])", "def get(): return b"),
    *(
        "for a in range(2): b += a",
        "for r in s, t: r[0] += 1",
    ),
]
BLOCKS = ["{}"] * 6 + [
    "if a % 2:\n  {}",
    "if b > a: pass\nelse:\n  {}",
    "try:\n  {}\nfinally: pass",
]


def generate_program(seed):
    generator = random.Random(seed)
    lines = [generator.choice(BLOCKS).format(generator.choice(STATEMENTS)) for _ in range(16)]
    lines.insert(generator.randrange(8, 17), "result = f(3)")
    return PRELUDE + "\n".join(lines)


def test_generated_programs_equal_sequential_execution():
    for source in map(generate_program, range(120)):
        assert call_f(source) == execute_program(source), source.removeprefix(PRELUDE)


STATEFUL_PROGRAMS = {
    "global": "n = 0 * m\ndef f(x):\n global n\n n = n + 1\n return n",
    "array": "import numpy as np\ns = np.zeros(m)\ndef f(x):\n s[0] += 1\n return s[0]",
    "default argument": "def f(x, s=[]):\n s.append(m)\n return len(s)",
    "function attribute": "def f(x):\n f.n += m > 0\n return f.n\nf.n = 0",
    "closure": "def make(s): return lambda x: s.append(m) or len(s)\nf = make([])",
    "after the learner's calls": "s = []\ndef f(x):\n s.append(m)\n return len(s)\nf(1)\nf(2)",
}


@pytest.mark.parametrize("source", STATEFUL_PROGRAMS.values(), ids=STATEFUL_PROGRAMS)
def test_state_is_kept_until_an_injected_global_changes(source):
    program = load_files(f"m = 1\nX = None\n{source}")
    results = [program.call("f", [0], {"m": 2, "X": np.ones(2)}) for _ in range(3)]
    assert results == [1, 2, 3]


def test_cached_function_is_recreated_when_its_injected_global_changes():
    program = load_files("import functools\nX = None\n@functools.cache\ndef f(x): return X.sum()")
    assert [program.call("f", [0], {"X": np.full(2, value)}) for value in (1, 2)] == [2, 4]


def test_instance_is_kept_for_a_repeated_call():
    program = load_files("class C:\n n = 0\n def f(self, x):\n  self.n += 1\n  return self.n")
    assert [program.call("C.f", [np.full(2, value)], {}) for value in (1, 1, 2)] == [1, 2, 1]


def test_each_function_sees_the_globals_of_its_own_call():
    program = load_files(F_READS_K + "g = lambda x: k + x\nk = 2\nf(1)\nk = 5\ng(1)\nk = 9")
    assert [program.call(name, [3], {}) for name in "fgf"] == [6, 8, 6]


@pytest.mark.parametrize(
    "source",
    [
        "import b\nb.k = 2\nf = lambda x: b.g(x)",
        "import b as c\nfrom b import g as f\nc.k = 2\nf(1)\nc.k = 5",
        "from b import g as f, options\noptions['scale'] = 2",
        "import b\nb.options['scale'] = 2\nf = lambda x: b.g(x)",
        "from b import options\noptions.update(scale=2)\nf = lambda x: options['scale'] * x",
    ],
)
def test_change_to_another_module_reaches_its_functions(source):
    library = "k = 1\noptions = {'scale': 1}\ndef g(x): return options['scale'] * k * x"
    assert call_f({"a.py": source, "b.py": library}) == 6


def test_signature_lists_the_globals_needed_at_the_call():
    source = F_READS_K + "hidden = 2\nk = hidden + 1\nf(1)\nk = 5"
    assert get_signature(source).constant_globals == ["hidden"]


def test_call_of_an_earlier_definition_is_ignored():
    assert call_f("def g(): f(1)\n" + F_READS_K + "k = 1\ng()\n" + F_READS_K + "k = 2") == 6


def test_global_deleted_before_the_call_is_undefined():
    assert_call_error(F_READS_K + "k = 2\ndel k\nf(1)", "undefined-name", "`k`", 1)


def test_constant_is_set_by_a_main_function_that_loads_data():
    assert call_f(F_READS_K + "def main():\n global k\n k = 2\n f(open('a'))\nmain()") == 6


def test_training_through_a_helper_is_not_executed():
    source = (
        "s = [2]\ndef update(a): a[0] -= 0.1 * a[0]\nfor i in range(9):\n update(s)\nk = s[0]\n"
    )
    assert call_f(source + F_READS_K) == 6


def test_mutation_through_an_alias_leaves_the_injected_value_unchanged():
    program = load_files("y = None\nlabels = y[:]\nlabels -= 1\nf = lambda: (y[0], labels[0])")
    assert program.call("f", [], {"y": np.ones(2)}) == (1, 0)


def test_class_variable_is_not_a_constructor_parameter():
    source = "@dataclass\nclass C:\n  SIZES: ClassVar[list]\n  hidden: int\n  def f(self): pass"
    assert get_signature(source, "C.f").data_globals == ["hidden"]


def test_numba_function_is_compiled_without_a_cache():
    library = "def njit(**options): return lambda g: lambda x: options"
    source = "from numba import njit\n@njit(cache=True, fastmath=True)\ndef f(x): pass"
    assert call_f({"a.py": source, "numba.py": library}) == {"fastmath": True}
