"""In a directory, only the learner's work earns a mark. If that is unclear, nothing does."""

import pytest
from support import REPOSITORY
from support.batch import (
    CORRECT_CODE,
    WRONG_CODE,
    build_code_with,
    build_importing_code,
    build_notebook,
    read_scores,
    run_batch,
    write_tree,
)
from support.core import SMALL_EX4
from support.sandbox import linux_only

from grader.errors import NothingToGradeError
from grader.options import Options
from grader.pipeline import grade_path
from grader.sandbox.launcher import Launcher
from grader.worker import WARM_UP_FUNCTION

STARTER = (REPOSITORY / "grader/assignments/starters/ex4/starter.py.txt").read_text("utf-8")
BLANK = STARTER + "# Name: Ada\n"
BEGUN = STARTER.replace("np.zeros(np.shape(z))", "sigmoid(z) * (1 - sigmoid(z))")
BROKEN = build_code_with("undefined_name")
COST_ONLY = CORRECT_CODE.replace("    return J,", "    return J  #")
FRAGMENT = CORRECT_CODE.partition("def nnCostFunction")[0]
HELPERS = FRAGMENT + "def gradient_step(theta, X, y):\n    return theta - X @ y\n"
OTHER_EXERCISE = "def compute_cost(X, y, theta):\n    return ((X @ theta - y) ** 2).mean() / 2\n"


def rename(code):
    return code.replace("nnCostFunction", "network_cost")


UNCLEAR = {
    "broken": {"a.py": CORRECT_CODE, "b.py": BROKEN},
    "syntax_error": {"a.py": CORRECT_CODE, "b.py": build_code_with("x = = 1")},
    "unfinished": {"a.py": CORRECT_CODE, "b.py": COST_ONLY},
    "only_begun": {"a.py": CORRECT_CODE, "b.py": BEGUN},
    "renamed": {"a.py": CORRECT_CODE, "b.py": rename(WRONG_CODE)},
    "renamed_and_broken": {"a.py": CORRECT_CODE, "b.py": rename(BROKEN)},
    "utf_16": {"a.py": CORRECT_CODE, "b.py": WRONG_CODE.encode("utf-16")},
    "truncated_notebook": {"a.py": CORRECT_CODE, "b.ipynb": build_notebook(WRONG_CODE)[:-99]},
    "saved_web_page": {"a.py": CORRECT_CODE, "b.ipynb": "<html></html>"},
    "demo_and_blank": {"TA_Demo.py": CORRECT_CODE, "b.py": BLANK},
    "demo_and_document": {"examples/a.py": CORRECT_CODE, "b.docx": "PK"},
    "unfinished_and_archive": {"a.py": COST_ONLY, "b.rar": "Rar!"},
    "named_after_function": {"a.py": CORRECT_CODE, "nnCostFunction.mlx": "PK"},
    **{
        f"fragment_and_{suffix}": {"a.py": FRAGMENT, f"ex4.{suffix}": "x"}
        for suffix in ("pdf", "html", "asv", "txt")
    },
}
CLEAR = {
    "blank": ({"a.py": WRONG_CODE, "b.py": BLANK}, 85),
    "stub": ({"a.py": WRONG_CODE, "b.py": "def nnCostFunction():\n    pass\n"}, 85),
    "helper_beside_its_user": ({"network_cost.py": rename(WRONG_CODE), "b.py": FRAGMENT}, 85),
    "blank_and_broken": ({"a.py": BROKEN, "b.py": BLANK}, 5),
    "blank_and_renamed": ({"a.py": rename(WRONG_CODE), "b.py": BLANK}, 85),
    "helpers": ({"a.py": rename(build_importing_code("b", "sigmoid")), "b.py": HELPERS}, 100),
    "other_exercise": ({"a.py": WRONG_CODE, "ex1.py": OTHER_EXERCISE}, 85),
    "exports": ({"a.py": COST_ONLY, "a.ipynb": build_notebook(COST_ONLY), "a.html": "x"}, 50),
    "instructions": ({"a.py": COST_ONLY, "ex4.pdf": "x", "report.docx": "x"}, 50),
    "course_tree": ({"a.py": COST_ONLY, "ex3.pdf": "x", "lib/jsonlab/usage.txt": "x"}, 50),
    "documents": ({"a.py": WRONG_CODE, "b.pdf": "x", "c.rar": "x"}, 85),
    "project_files": ({"a.py": BEGUN, "requirements.txt": "x", "LICENSE": "x", "a.png": "x"}, 5),
}


@pytest.fixture(scope="module")
def launcher():
    with Launcher(warm_up=WARM_UP_FUNCTION) as launcher:
        yield launcher


@pytest.mark.parametrize("files", UNCLEAR.values(), ids=UNCLEAR)
def test_unclear_work_gets_no_mark_and_the_message_names_the_files(files, launcher, tmp_path):
    with pytest.raises(NothingToGradeError) as error_info:
        grade_path(launcher, write_tree(tmp_path, files), Options(SMALL_EX4))
    assert [name for name in files if name not in str(error_info.value)] == []


@pytest.mark.parametrize(("files", "expected_score"), CLEAR.values(), ids=CLEAR)
def test_harmless_file_does_not_block_the_work(files, expected_score, launcher, tmp_path):
    assert (
        grade_path(launcher, write_tree(tmp_path, files), Options(SMALL_EX4)).score
        == expected_score
    )


@linux_only
def test_batch_decides_as_run_does(tmp_path):
    cases = {name: (UNCLEAR[name], "") for name in ("broken", "named_after_function")}
    cases |= {name: CLEAR[name] for name in ("instructions", "project_files")}
    for student, (files, _) in cases.items():
        write_tree(tmp_path / "class" / student, files)
    run_batch(tmp_path / "class", tmp_path / "out")
    assert read_scores(tmp_path / "out") == {name: str(score) for name, (_, score) in cases.items()}
