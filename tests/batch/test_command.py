"""`grader batch` through the real command."""

import csv
import json
import os
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from scipy.io import savemat
from support import needs_chromium, needs_octave
from support.batch import (
    CORRECT_CODE,
    HELPER_CODE,
    LONG_TIMEOUT_OPTION,
    OCTAVE_FILES,
    TIMEOUT_SECONDS,
    WRONG_CODE,
    build_blocking_code,
    build_code_with,
    build_importing_code,
    build_notebook,
    build_zip,
    is_being_graded,
    list_error_lines,
    list_reports,
    read_grades,
    read_scores,
    run_batch,
    start_batch,
    wait_while_running,
    write_sitecustomize,
    write_tree,
)
from support.sandbox import WITHOUT_FORK, WITHOUT_LANDLOCK, linux_only, wait_until
lazy from playwright.sync_api import sync_playwright

from grader.assignments.digits import load_bundled_weights

pytestmark = linux_only

PART_IDS = [
    "feedforward",
    "regularized_cost",
    "sigmoid_gradient",
    "backprop",
    "regularized_gradient",
]
MIXED_CLASS_SIZE = 18


class BatchOutput(NamedTuple):
    directory: Path
    stdout: str


@pytest.fixture(scope="module")
def mixed_class(tmp_path_factory):
    """Grade every kind of submission, in a git work tree, with --out inside the class directory."""
    top = tmp_path_factory.mktemp("mixed")
    nested_zip = build_zip({"work.zip": build_zip({"a/ex4.py": WRONG_CODE, "../x.py": ""})})
    files = {
        "ada.py": CORRECT_CODE,
        "bo.ipynb": build_notebook(WRONG_CODE),
        "cy/ex4.py": build_importing_code("cy_helper"),
        "cy/cy_helper.py": HELPER_CODE,
        "cy/.ipynb_checkpoints/ex4-checkpoint.py": WRONG_CODE,
        "Zoe\u0308.zip": nested_zip,
        "imports_submission.py": "from ada import *\n",
        "imports_helper/ex4.py": build_importing_code("cy_helper"),
        "reads_submission.py": build_code_with(f"open({str(top / 'class/ada.py')!r}).read()"),
        "inner_link/notes.txt": "",
        "exits.py": build_code_with("import os; os._exit(0)"),
        "uses_utils.py": build_importing_code("utils"),
        "utils.py": HELPER_CODE,
        "uses_root.py": build_importing_code("activations"),
        "duplicates/ex4.py": CORRECT_CODE,
        "duplicates/ex4.ipynb": build_notebook(CORRECT_CODE),
        "duplicates/blank.py": "def nnCostFunction(*arguments):\n    raise NotImplementedError\n",
        "ambiguous/first.py": CORRECT_CODE,
        "ambiguous/second.py": WRONG_CODE,
        "blank.py": "",
        "essay.pdf": "%PDF-",
        "=1+1<img src=x onerror=alert(1)>#.py": CORRECT_CODE,
        "README.md": "",
    }
    write_tree(top, {".git/HEAD": "", "handouts/activations.py": HELPER_CODE})
    source = write_tree(top / "class", files)
    (source / "empty").mkdir()
    (source / "top_link.py").symlink_to("ada.py")
    (source / "inner_link/ex4.py").symlink_to("../ada.py")
    process = run_batch(".", "results", "--root", "..", "--jobs", 2, cwd=source)
    return BatchOutput(source / "results", process.stdout)


def test_every_student_has_a_row_and_reports(mixed_class):
    directory = mixed_class.directory
    grades = read_grades(directory)
    assert len(grades) == len(list_reports(directory)) == MIXED_CLASS_SIZE
    assert list(grades["ada"])[:7] == ["student", "score", *PART_IDS]
    assert [grades["bo"][part_id] for part_id in PART_IDS] == ["30", "0", "5", "40", "10"]
    assert grades["bo"]["mistakes"] == "penalty-includes-bias"
    expected = {"ada": "100", "cy": "100", "Zoë": "85", "duplicates": "100", "exits": "5"}
    assert expected.items() <= read_scores(directory).items()
    assert "of several files" in grades["duplicates"]["reason"]
    report = json.loads((directory / "reports/bo.json").read_text())
    assert (report["score"], report["findings"][0]["file"]) == (85, "bo.ipynb")
    assert {"files", "network"} <= set(report["protections"])
    assert "grader-batch-" not in (directory / "reports/bo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("student", "expected_cell"),
    [
        ("imports_submission", "0"),
        ("imports_helper", "0"),
        ("reads_submission", "0"),
        ("top_link", ""),
        ("inner_link", ""),
    ],
)
def test_student_cannot_use_files_of_another_student(mixed_class, student, expected_cell):
    assert read_grades(mixed_class.directory)[student]["backprop"] == expected_cell


def test_only_the_modules_in_root_are_shared(mixed_class):
    scores = read_scores(mixed_class.directory)
    assert (scores["uses_utils"], scores["uses_root"]) == ("", "100")
    assert not {"utils", "README", "results"} & set(scores)
    assert "Shared with every student: handouts/activations.py." in mixed_class.stdout
    assert "no student owns them: utils.py, README.md." in mixed_class.stdout


@pytest.mark.parametrize(
    ("student", "reason"),
    [
        ("empty", "No file"),
        ("uses_utils", "needs utils.py, which is in the class directory"),
        ("blank", "blank.py is empty"),
        ("essay", "only essay.pdf"),
        ("top_link", "is a link"),
        ("ambiguous", "first.py (100/100), second.py (85/100)"),
    ],
)
def test_nothing_to_grade_has_a_reason(mixed_class, student, reason):
    row = read_grades(mixed_class.directory)[student]
    assert (row["score"], row["status"]) == ("", "nothing to grade")
    assert reason in row["reason"]


def test_summary_lists_students_whose_code_did_not_run(mixed_class):
    section = mixed_class.stdout.partition("review these:\n")[2].partition("\n\n")[0]
    assert "  imports_helper: `cy_helper` is neither installed" in section
    assert "bo:" not in section


@needs_chromium
def test_index_page_sorts_filters_links_and_escapes_names(mixed_class):
    assert any(student.startswith("'=1+1") for student in read_grades(mixed_class.directory))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((mixed_class.directory / "index.html").as_uri())
        assert page.locator("img").count() == 0
        counts = [int(text or 0) for text in page.locator(".histogram b").all_inner_texts()]
        assert (counts[8], counts[10]) == (2, 5)
        assert "2 of" in page.locator(".mistakes tr", has_text="penalty-includes").inner_text()
        for is_descending in (False, True):
            page.get_by_role("button", name="Score").click()
            texts = page.locator("#students td.number b").all_inner_texts()
            scores = [float(text or -1) for text in texts]  # blank if there is nothing to grade
            assert len(scores) == MIXED_CLASS_SIZE
            assert scores == sorted(scores, reverse=is_descending)
        page.fill("#filter", "onerror")
        page.locator("#students tbody tr:visible a").click()
        assert page.title().startswith("100/100")


@needs_octave
def test_canvas_download_fills_in_its_gradebook(tmp_path):
    files = {
        "doejane_LATE_11_101_ex4-2.py": build_importing_code("helper"),
        "doejane_LATE_11_102_helper-1.py": HELPER_CODE,
        "doejane_12_103_ex4-1.py": WRONG_CODE,
        "núñezjosé_13_104_nnCostFunction-1.m": OCTAVE_FILES["nnCostFunction.m"],
        "núñezjosé_13_105_sigmoidGradient-2.m": OCTAVE_FILES["sigmoidGradient.m"],
        "roerae_14_text.html": "<p>Sorry</p>",
        "dropped_15_106_ex4.zip": build_zip({"ex4/ex4.ipynb": build_notebook(CORRECT_CODE)}),
        "__MACOSX/._doejane_12_99_ex4.py": "\0",
    }
    sheet = (
        "Student,ID,Section,ex4 (7)\n    Points Possible,,,10.00\n"
        '"Doe, Jane",11,A,\n"Doe, Jane",12,A,\n"Núñez, José",13,A,\n'
        '"Roe, Rae",14,A,\nAbsent,16,A,\n'
    )
    write_tree(tmp_path, {"submissions.zip": build_zip(files), "export.csv": sheet})
    stdout = run_batch("submissions.zip", "out", "--gradebook", "export.csv", cwd=tmp_path).stdout
    grades = read_grades(tmp_path / "out")
    assert [(student, row["score"], row["late"]) for student, row in grades.items()] == [
        ("doejane_11", "100", "yes"),
        ("doejane_12", "85", ""),
        ("dropped", "100", ""),
        ("núñezjosé", "100", ""),
        ("roerae", "", ""),
    ]
    rows = csv.reader((tmp_path / "out/gradebook.csv").read_text(encoding="utf-8").splitlines())
    assert [row[3] for row in rows] == ["ex4 (7)", "10.00", "10", "8.5", "10", "", ""]
    assert "dropped: no row has the id 15" in stdout
    assert "roerae: nothing to grade" in stdout
    assert "\n  Absent\n" in stdout
    assert (tmp_path / "export.csv").read_text(encoding="utf-8") == sheet


@needs_octave
def test_octave_result_follows_the_installed_octave(tmp_path):
    files = {"ada.py": CORRECT_CODE} | {f"bo/{name}": code for name, code in OCTAVE_FILES.items()}
    source, output = write_tree(tmp_path / "class", files), tmp_path / "out"
    stderr = run_batch(source, output, expected_status=2, env={"PATH": str(tmp_path)}).stderr
    assert "1 student got no mark" in stderr
    assert "Octave" in stderr
    assert read_scores(output) == {"ada": "100", "bo": ""}
    assert "1 unchanged" in run_batch(source, output).stdout
    assert read_scores(output) == {"ada": "100", "bo": "100"}

    # Another Octave, here one that does not start, invalidates only the Octave result.
    write_tree(tmp_path, {"bin/octave-cli": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "bin/octave-cli").chmod(0o755)
    process = run_batch(source, output, expected_status=2, env={"PATH": str(tmp_path / "bin")})
    assert "1 unchanged" in process.stdout
    assert read_scores(output) == {"ada": "100", "bo": ""}


def test_rerun_grades_only_changes_and_keeps_edited_and_outdated_files(tmp_path):
    files = dict.fromkeys(["class/ada.py", "class/bo.py", "class/cy.py"], CORRECT_CODE)
    files["sheet.csv"] = "Student,ID,ex4 (1)\nPoints Possible,,10\nada,7,\n"
    source, output = write_tree(tmp_path, files) / "class", tmp_path / "out"
    stdout = run_batch(source, output, "--gradebook", tmp_path / "sheet.csv").stdout
    assert "earlier run" not in stdout
    write_tree(source, {"bo.py": WRONG_CODE})
    write_tree(output, {"grades.csv": "edited"})
    (output / "reports/cy.html").unlink()

    stdout = run_batch(source, output).stdout

    assert "1 unchanged" in stdout
    assert read_scores(output) == {"ada": "100", "bo": "85", "cy": "100"}
    assert (output / "grades.edited-1.csv").read_text() == "edited"
    assert (output / "reports/cy.html").exists()
    assert "gradebook.csv is from an earlier run" in stdout
    assert [path.name for path in output.glob("gradebook*")] == ["gradebook.csv.outdated"]


def test_new_version_or_option_or_fixtures_regrade(tmp_path):
    source, output = write_tree(tmp_path / "class", {"ada.py": CORRECT_CODE}), tmp_path / "out"
    Theta1, Theta2 = load_bundled_weights()
    savemat(tmp_path / "ex4weights.mat", {"Theta1": Theta1 / 2, "Theta2": Theta2})
    run_batch(source, output, "--fixtures", tmp_path)
    savemat(tmp_path / "ex4weights.mat", {"Theta1": Theta1 / 3, "Theta2": Theta2})
    environment = write_sitecustomize(tmp_path, "import grader\ngrader.__version__ = '99'")

    stdout = run_batch(source, output, "--fixtures", tmp_path, "--seed", 1, env=environment).stdout

    # The summary names the components of the fingerprint that differ.
    changes = "the fixtures and of a grading option and of the grader's version"
    assert f"Regraded after a change of {changes}" in stdout
    assert "unchanged" not in stdout
    assert read_scores(output) == {"ada": "100"}


@pytest.mark.parametrize("code", [WITHOUT_LANDLOCK, WITHOUT_FORK], ids=["Landlock", "fork"])
def test_system_without_confinement_requires_no_sandbox(tmp_path, code):
    source, output = write_tree(tmp_path / "class", {"ada.py": CORRECT_CODE}), tmp_path / "out"
    environment = write_sitecustomize(tmp_path, code) | {"TMPDIR": str(tmp_path)}
    assert "--no-sandbox" in run_batch(source, output, expected_status=2, env=environment).stderr
    assert wait_until(lambda: not any(tmp_path.glob("grader-*")))
    assert not list_reports(output)
    stderr = run_batch(source, output, "--no-sandbox", env=environment).stderr
    assert list_error_lines(stderr) == []
    assert read_scores(output) == {"ada": "100"}


def test_scheduler_without_dask_names_the_extra(tmp_path):
    source = write_tree(tmp_path / "class", {"ada.py": CORRECT_CODE})
    environment = write_sitecustomize(tmp_path, "import sys\nsys.modules['distributed'] = None")
    process = run_batch(
        source, tmp_path / "out", "--scheduler", "unused", expected_status=2, env=environment
    )
    assert "extra `cluster`" in process.stderr


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_killed_run_cleans_up_and_resumes(tmp_path, signal_name):
    files = {"a.py": CORRECT_CODE, "z.py": build_blocking_code(tmp_path / "never-created")}
    source, output = write_tree(tmp_path / "class", files), tmp_path / "out"
    temporary_directory = tmp_path / "temporary"
    temporary_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary_directory)}
    with start_batch(source, output, *LONG_TIMEOUT_OPTION, env=environment) as process:
        wait_while_running(process, lambda: len(list_reports(output)) == 1)
        wait_while_running(process, lambda: is_being_graded("z.py", temporary_directory))
        if signal_name == "SIGKILL":
            assert "Another `grader batch`" in run_batch(source, output, expected_status=2).stderr
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.Signals[signal_name])
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert "Traceback" not in stderr
    if signal_name != "SIGKILL":  # the command has cleaned up before it exits
        assert "run the same command to resume" in stderr
        assert not any(temporary_directory.iterdir())
    assert wait_until(lambda: not any(map(is_alive, descendants)))
    assert wait_until(lambda: not any(temporary_directory.iterdir()))
    if signal_name != "SIGINT":  # it has the handler of SIGTERM
        write_tree(source, {"z.py": WRONG_CODE})
        assert "1 unchanged" in run_batch(source, output, *LONG_TIMEOUT_OPTION).stdout
        assert read_scores(output) == {"a": "100", "z": "85"}


@pytest.mark.parametrize("depth", [1, 2], ids=["pool process", "fork server"])
def test_killed_child_process_changes_no_mark(tmp_path, depth):
    release_file = tmp_path / "release"
    files = {"a.py": CORRECT_CODE, "b.py": build_blocking_code(release_file), "c.py": CORRECT_CODE}
    source, output = write_tree(tmp_path / "class", files), tmp_path / "out"
    arguments = ["--jobs", "1", *LONG_TIMEOUT_OPTION]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start_batch(source, output, *arguments, env=environment) as process:
        wait_while_running(process, lambda: is_being_graded("b.py", tmp_path))
        descendant = psutil.Process(process.pid)
        for _ in range(depth):
            children = descendant.children()
            descendant = next(child for child in children if "cleanup" not in child.cmdline()[-1])
        descendant.kill()
        release_file.touch()
        assert process.wait(TIMEOUT_SECONDS) == 0
    assert read_scores(output) == dict.fromkeys("abc", "100")
    assert wait_until(lambda: not any(tmp_path.glob("grader-*")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "out"], "no directory or zip"),
        (["class/ada.py", "out"], "not a zip"),
        (["class", "class"], "would mix"),
        (["class", "out", "--fixtures", "class"], "ex4weights.mat"),
        (["class", "out", "--gradebook", "class/ada.py"], "no header"),
        (["class", "out", "--column", "Lab"], "needs --gradebook"),
        (["class", "out", "--max-points", "10"], "needs --gradebook"),
        (["class", "out", "--adjustments", "out/grades.csv"], "each run replaces"),
        (["class", "out", "--scheduler", ""], "needs an address"),
    ],
)
def test_usage_error_is_one_line_and_writes_nothing(tmp_path, arguments, message):
    write_tree(tmp_path, {"class/ada.py": CORRECT_CODE})
    (line,) = run_batch(*arguments, expected_status=2, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()
