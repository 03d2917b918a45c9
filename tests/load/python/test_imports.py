"""Imports from installed packages, from the submission's files, and from handouts."""

import sys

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

from grader.load.program import LoadError

IMPORTS_F = "from b import double as f"
WRONG_DOUBLE = "def double(x): return 0"

INSTALLED_IMPORTS = {
    "fallback under except": (
        "try:\n import absent as np\nexcept ImportError:\n import numpy as np\n"
        "def f(x): return np.add(x, x)"
    ),
    "submodule imported for its side effect": (
        "import numpy as np\nimport numpy.matlib\ndef f(x): return np.matlib.repmat(x, 1, 2).sum()"
    ),
    "submodule": "import scipy.special\ndef f(x): return scipy.special.factorial(x)",
    "star": "from absent import *\nfrom numpy import *\ndef f(x): return sum(ones((x, 2)))",
    "numeric star takes precedence": (
        "from math import *\nfrom operator import *\nf = lambda x: pow(x, 1).hex() and 6"
    ),
    "other star does not shadow a built-in": "from operator import *\nf = lambda x: pow(6, 1, 7)",
    "last star wins": "from math import *\nfrom numpy import *\nf = lambda x: exp([0]) * 6",
    "definition takes precedence over star": (
        "def gradient(x): return 2 * x\nfrom numpy import *\nf = gradient"
    ),
    "missing and unused": "import absent\ndef f(x): return 2 * x if x else absent.go()",
    "missing and unused in a function": (
        "def f(x):\n from absent import go\n import math\n return math.factorial(x)"
    ),
    "rebound in a function": "def f(x):\n from math import e\n e = int(e)\n return e * x",
    "shadowed in a nested scope": "def f(x):\n import math\n return (lambda math: 2 * math)(x)",
    "patched module": "import math\nmath.two = 2\ndef f(x): return math.two * x",
    "submodule with an alias": "import os.path as p\nf = lambda x: len(p.join('ab', 'cde'))",
    "configured module": "import sys\nsys.argv[9] = 1\nf = lambda x: sys.maxsize and 2 * x",
    "pylab magic": build_notebook("%pylab inline", "def f(x): return sum(np.ones((x, 2)))"),
    "pylab star": "from pylab import *\ndef f(x): return sum(np.ones((x, 2)))",
    "file named like a package": {
        "numpy.py": "import numpy, math\ndef f(x): return numpy.abs(math.factorial(x))",
        "math.py": "",
    },
    "sibling named numpy": {"a.py": "import numpy\nf = lambda x: numpy.add(x, x)", "numpy.py": ""},
    "sibling named like a standard module": {
        "a.py": "from math import factorial\nf = lambda x: factorial(x)",
        "math.py": "",
    },
    "distant file named like a package": {
        "a.py": "import pytest\nf = lambda x: pytest.approx(6)",
        "lib/pytest.py": "",
    },
}


@pytest.mark.parametrize("files", INSTALLED_IMPORTS.values(), ids=INSTALLED_IMPORTS)
def test_installed_package_is_imported(files):
    assert call_f(files) == 6


SUBMITTED_IMPORTS = {
    "sibling": {"a.py": "from b import double\n" + F_CALLS_DOUBLE, "b.py": DOUBLE + "exit()"},
    "renamed function": {"a.py": IMPORTS_F, "b.py": DOUBLE},
    "sibling's main guard": {
        "a.py": "from b import k\n" + F_READS_K,
        "b.py": "k = 2\nif __name__ == '__main__':\n k = 9",
    },
    "transitive and circular stars": {
        "a.py": "from b import *\ndef f(x): return add(x, double(x) / 2)",
        "b.py": "from numpy import *\nfrom c import *\nfrom a import *",
        "c.py": DOUBLE,
    },
    "star omits private names": {
        "a.py": "_k = 2\nfrom b import *\nf = lambda x: _k * x",
        "b.py": "_k = 9",
    },
    "sibling's star": {
        "a.py": "import b\nf = lambda x: b.add(x, x)",
        "b.py": "from numpy import *",
    },
    "relative": {"p/q/a.py": "from ..b import double\n" + F_CALLS_DOUBLE, "p/b.py": DOUBLE},
    "relative module": {"p/a.py": "from . import b\nf = b.double", "p/b.py": DOUBLE},
    "package": {
        "a.py": "import p\nf = p.double",
        "p/__init__.py": "from .double import double",
        "p/double.py": DOUBLE,
    },
    "package that imports its submodule": {
        "a.py": "from p import f",
        "p/__init__.py": "from . import b\nf = b.double",
        "p/b.py": DOUBLE,
    },
    "parent package": {
        "a.py": "import p.b\nf = p.double",
        "p/__init__.py": DOUBLE,
        "p/b.py": "",
    },
    "distant package": {"a.py": IMPORTS_F, "lib/b/__init__.py": DOUBLE},
    "dotted": {"x/a.py": "import p.b\nf = p.b.double", "p/b.py": DOUBLE, "x/y/b.py": ""},
    "namespace package": {"x/a.py": "from p import b\nf = b.double", "p/b.py": DOUBLE},
    "sys.path": {
        "week3/a.py": "import sys\nsys.path.append('../week2')\n" + IMPORTS_F,
        "week1/b.py": WRONG_DOUBLE,
        "week2/b.py": DOUBLE,
    },
    "chdir": {
        "a.py": "import os\nos.chdir('C:/week2')\n" + IMPORTS_F,
        "week1/b.py": WRONG_DOUBLE,
        "week2/b.py": DOUBLE,
    },
    "nearest directory": {"u/v/a.py": IMPORTS_F, "u/b.py": DOUBLE, "t/s/b.py": ""},
    "same name as the importer": {"x/b.py": IMPORTS_F, "y/b.py": DOUBLE},
    "in a function": {"a.py": "def f(x):\n import b\n return b.double(x)", "b.py": DOUBLE},
    "under try in a function": {
        "a.py": "def f(x):\n try:\n  import absent\n except ImportError:\n  from b import double\n"
        " return double(x)",
        "b.py": DOUBLE,
    },
    "dotted under if in a function": {
        "a.py": "def f(x):\n if x:\n  import p.b\n  from p.b import k\n return p.b.double(x) * k",
        "p/b.py": DOUBLE + "k = 1",
    },
    "circular": {"a.py": "from b import f\nk = 2", "b.py": "import a\nf = lambda x: a.k * x"},
    "beside the importer, named like a package": {
        "a.py": "import pytest\nf = pytest.double",
        "pytest.py": DOUBLE,
    },
    "shadowed standard module": {"a.py": "from code import double as f", "code.py": DOUBLE},
    "shadowed handout": {
        "a.py": "import utils\ndef f(x): return utils.sigmoid(x)",
        "utils.py": "def sigmoid(x): return 2 * x",
    },
    "run magic": build_notebook("%run -i ../my-lib.py", F_CALLS_DOUBLE) | {"my-lib.py": DOUBLE},
    "exec": {"a.py": "exec(open('b.py').read())\n" + F_CALLS_DOUBLE, "b.py": DOUBLE},
    "writefile magic": build_notebook("%%writefile b.py\n" + DOUBLE, IMPORTS_F),
    "appending writefile magic": build_notebook(
        "%%writefile b.py\nk = 2", "%%writefile -a b.py\n" + F_READS_K, "from b import f"
    ),
    "notebook": {
        "a.py": "from ipynb.fs.full.work import double as f",
        "full/work.ipynb": WRONG_DOUBLE,
    }
    | build_notebook(DOUBLE),
}


@pytest.mark.parametrize("files", SUBMITTED_IMPORTS.values(), ids=SUBMITTED_IMPORTS)
def test_submitted_module_is_imported(files):
    assert call_f(files) == 6


HANDOUT_USES = {
    "function not imported": "def f(x): return 4 * x * sigmoid(0)",
    "module not imported": "def f(x): return 4 * x * utils.sigmoid(0)",
    "missing module": "import my_utils as u\ndef f(x): return 4 * x * u.sigmoid(0)",
    "name from a missing module": "from a.b import sigmoid as g\nf = lambda x: 4 * x * g(0)",
    "conditional import of a name": (
        "def f(x):\n if x:\n  from a import sigmoid\n return 4 * x * sigmoid(0)"
    ),
    "conditional import of the module": (
        "def f(x):\n if x:\n  import utils\n return 4 * x * utils.sigmoid(0)"
    ),
}


@pytest.mark.parametrize("source", HANDOUT_USES.values(), ids=HANDOUT_USES)
def test_handout_replaces_a_missing_definition(source):
    assert call_f(source) == 6


@pytest.mark.parametrize(
    ("files", "code", "message_fragment", "line"),
    [
        ("import absent\ndef f(x): return absent.go()", "missing-module", "`absent`", 2),
        ("from absent import *\n" + F_READS_K, "missing-module", "`absent`", 2),
        ("from .math import *\nf = lambda x: floor(x)", "missing-module", "`math`", 2),
        ("from .math import k\n" + F_READS_K, "missing-module", "`math`", 2),
        ("from . import k\n" + F_READS_K, "missing-module", "`k`", 2),
        ("from math import k\n" + F_READS_K, "missing-module", "cannot import name 'k'", 2),
        ("def f(x): return np.exp(x)", "undefined-name", "`np`", 1),
        ("from math import *\nf = lambda x: zeros(x)", "undefined-name", "`zeros`", 2),
        ("from scipy import *\n" + F_READS_K, "undefined-name", "`k`", 2),
        ("from random import *\nf = lambda x: _inst", "undefined-name", "`_inst`", 2),
        (
            {"a.py": "from b import k\n" + F_READS_K, "b.py": ""},
            "missing-module",
            "b.py does not define `k`",
            2,
        ),
    ],
)
def test_failed_import_is_reported_where_the_name_is_read(files, code, message_fragment, line):
    assert_call_error(files, code, message_fragment, line)


def test_unreadable_imported_file_is_reported():
    error_info = describe_call_error({"a.py": "from b import k\n" + F_READS_K, "b.py": "<html>"})
    assert (error_info.code, error_info.frames[-1].file) == ("unreadable", "b.py")


def test_directory_on_sys_path_does_not_hide_a_submitted_module(tmp_path, monkeypatch):
    (tmp_path / "b").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert call_f({"a.py": IMPORTS_F, "lib/b.py": DOUBLE}) == 6


def test_import_is_not_executed_unless_its_name_is_read(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    assert call_f("import colorsys\nf = lambda x: x or colorsys") == 3
    assert "colorsys" not in sys.modules


@pytest.mark.parametrize("statement", ["import shapes.square", "from shapes import square"])
def test_submodule_imported_in_one_file_is_visible_in_another(statement, tmp_path, monkeypatch):
    package_directory = tmp_path / "shapes"
    package_directory.mkdir()
    (package_directory / "__init__.py").touch()
    (package_directory / "square.py").write_text("k = 2")
    monkeypatch.syspath_prepend(tmp_path)
    files = {"a.py": "import b, shapes\nf = lambda x: shapes.square.k * x", "b.py": statement}
    try:
        assert call_f(files) == 6
    finally:
        sys.modules.pop("shapes", None)
        sys.modules.pop("shapes.square", None)


def test_missing_entry_file_raises_load_error():
    with pytest.raises(LoadError, match="cannot be opened"):
        load_files({"a.py": None})
