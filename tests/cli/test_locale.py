"""The commands give the same results without Python's UTF-8 mode."""

import pytest
from support import SUBMISSIONS, run_grader

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize("format_name", ["text", "html"])
def test_ascii_locale_gives_the_same_report(format_name):
    arguments = "run", SUBMISSIONS / "wrong" / "bias_penalised.py", "--format", format_name
    result = run_grader(*arguments, env=ASCII_LOCALE)
    assert (result.returncode, result.stdout) == (1, run_grader(*arguments).stdout)
