"""The output directory and its database, including one that release 0.2.0 wrote."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.batch import (
    CORRECT_CODE,
    WRONG_CODE,
    read_grades,
    run_batch,
    write_sitecustomize,
    write_tree,
)
from support.sandbox import WITHOUT_LANDLOCK, linux_only

from grader.batch.result import Cause, Result
from grader.batch.store import DATABASE_NAME, open_store
from grader.errors import GraderError

# Written by release 0.2.0 for the files of CLASS_0_2_0. Do not regenerate it.
OUTPUT_0_2_0 = Path(__file__).parent / "data" / "out-0.2.0"
CLASS_0_2_0 = {
    "class/ada.py": CORRECT_CODE,
    "class/bo.py": WRONG_CODE,
    "class/cy.pdf": "%PDF-",
    "export.csv": (
        "Student,ID,SIS Login ID,ex4 (7)\nPoints Possible,,,10\n"
        '"Lovelace, Ada",11,ada,\n"Lee, Bo",12,bo,\n"Young, Cy",13,cy,\n'
    ),
}
RESULT = Result("graded", (30, 0), (Cause("code", "message", "hint"),), "note")


@pytest.fixture
def old_output(tmp_path):
    return shutil.copytree(OUTPUT_0_2_0, tmp_path / "out")


def query_database(directory, query):
    with closing(sqlite3.connect(directory / DATABASE_NAME)) as database:
        return database.execute(query).fetchall()


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*")}


def load_old_results(directory):
    """Return the fingerprint and the decoded result of each student."""
    fingerprints = query_database(directory, "SELECT student, fingerprint FROM results")
    results = {}
    with open_store(directory, []) as store:
        for student, fingerprint in fingerprints:
            reports = [f"reports/{student}.html", f"reports/{student}.json"]
            results[student] = fingerprint, store.load_result(student, [fingerprint], reports)
    return results


def test_results_stored_by_0_2_0_decode(old_output):
    results = {student: result for student, (_, result) in load_old_results(old_output).items()}
    penalty = Cause(
        code="penalty-includes-bias",
        message="Your penalty includes the bias columns: J is 0.398421, expected 0.385202.",
        hint="The first column of each Theta holds the bias weights. "
        "Only the others are penalised.",
    )
    no_code = Cause("nothing-to-grade", "There is no .py, .ipynb or .m file, only cy.pdf.", "")
    assert results == {
        "ada": Result("graded", (30, 15, 5, 40, 10)),
        "bo": Result("graded", (30, 0, 5, 40, 10), (penalty,)),
        "cy": Result("nothing to grade", (0, 0, 0, 0, 0), (no_code,)),
    }


def test_results_are_encoded_as_0_2_0_encoded_them(old_output, tmp_path):
    with open_store(tmp_path / "new", []) as store:
        for student, (fingerprint, result) in load_old_results(old_output).items():
            store.save_result(student, fingerprint, result)
    for query in ("SELECT * FROM results", "SELECT sql FROM sqlite_master"):
        assert {*query_database(tmp_path / "new", query)} >= {*query_database(old_output, query)}


@linux_only
def test_command_reopens_output_of_0_2_0_and_backs_up_edited_files(old_output, tmp_path):
    write_tree(tmp_path, CLASS_0_2_0)
    write_tree(old_output, {"reports/bo.html": "edited", "notes.txt": "unrelated"})
    stdout = run_batch("class", "out", "--gradebook", "export.csv", cwd=tmp_path).stdout

    assert "unchanged" not in stdout  # the version differs
    assert "reports/bo.html had been edited, and is kept as bo.edited-1.html." in stdout
    added_files = {"reports/bo.edited-1.html", "notes.txt"}
    assert list_files(old_output) == list_files(OUTPUT_0_2_0) | added_files
    assert (old_output / "reports/bo.edited-1.html").read_text() == "edited"
    assert (old_output / "notes.txt").read_text() == "unrelated"
    expected_gradebook = (OUTPUT_0_2_0 / "gradebook.csv").read_bytes()
    assert (old_output / "gradebook.csv").read_bytes() == expected_gradebook
    actual_grades, expected_grades = read_grades(old_output), read_grades(OUTPUT_0_2_0)
    for row in (*actual_grades.values(), *expected_grades.values()):
        del row["reason"]  # its wording may change between releases
    # 0.2.0 wrote zeros for a student with nothing to grade.
    expected_grades["cy"] |= {key: "" for key, cell in expected_grades["cy"].items() if cell == "0"}
    assert actual_grades.keys() == expected_grades.keys()
    for student, expected_row in expected_grades.items():  # later columns follow these
        assert list(actual_grades[student].items())[: len(expected_row)] == [*expected_row.items()]


@linux_only
def test_command_refuses_output_of_0_2_0_for_another_assignment(old_output, tmp_path):
    write_tree(tmp_path, CLASS_0_2_0)
    process = run_batch("class", "out", "--assignment", "deep", expected_status=2, cwd=tmp_path)
    assert "holds the results of the assignment ex4, not of deep" in process.stderr
    assert (old_output / "grades.csv").read_bytes() == (OUTPUT_0_2_0 / "grades.csv").read_bytes()
    assert load_old_results(old_output)["ada"][1].score == 100


def test_directory_belongs_to_an_assignment_once_it_has_results(tmp_path):
    with open_store(tmp_path, []) as store:
        store.claim_directory("mistyped", ["cost"])
        store.claim_directory("lab", ["cost"])
        store.write_files({"grades.csv": b""})
        store.claim_directory("lab", ["cost", "gradient"])
        with pytest.raises(GraderError, match="assignment lab, not of exam"):
            store.claim_directory("exam", ["cost"])
        with pytest.raises(GraderError, match="named lab, which grades cost, gradient"):
            store.claim_directory("lab", ["predict"])


@pytest.mark.parametrize("text", ['{"status": "gra', "{}", "[]", None])
def test_damaged_row_is_not_loaded(tmp_path, text):
    with open_store(tmp_path, []):
        pass
    with closing(sqlite3.connect(tmp_path / DATABASE_NAME)) as database, database:
        database.execute("INSERT INTO results VALUES ('ada', 'fingerprint', ?)", (text,))
    with open_store(tmp_path, []) as store:
        assert store.load_result("ada", ["fingerprint"], []) is None


def test_result_is_loaded_only_with_its_fingerprint_and_unmodified_reports(tmp_path):
    reports = {"reports/ada.html": b"page"}
    with open_store(tmp_path, reports) as store:
        store.write_files(reports, "ada")
        store.save_result("ada", "fingerprint", RESULT)
        assert store.load_result("ada", ["other", "fingerprint"], reports) == RESULT
        assert store.load_result("ada", ["other"], reports) is None
        write_tree(tmp_path, {"reports/ada.html": "edited"})
        assert store.load_result("ada", ["fingerprint"], reports) is None


def test_writing_reports_deletes_the_stored_result(tmp_path):
    """A kill before the new result is saved must not pair the old result with the new reports."""
    with open_store(tmp_path, []) as store:
        store.save_result("ada", "fingerprint", RESULT)
        store.write_files({"reports/ada.html": b"new"}, "ada")
        assert store.load_result("ada", ["fingerprint"], ["reports/ada.html"]) is None


def test_each_edit_gets_its_own_backup(tmp_path):
    with open_store(tmp_path, []) as store:
        for edit in ("first", "second"):
            store.write_files({"grades.csv": b"generated"})
            write_tree(tmp_path, {"grades.csv": edit})
        store.write_files({"grades.csv": b"generated"})
    assert (tmp_path / "grades.edited-1.csv").read_text() == "first"
    assert (tmp_path / "grades.edited-2.csv").read_text() == "second"


@pytest.mark.parametrize("name", ["grades.csv", "reports/ada.html"])
def test_command_does_not_overwrite_a_file_that_it_did_not_write(tmp_path, name):
    write_tree(tmp_path, {"class/ada.py": CORRECT_CODE, f"out/{name}": "unrelated"})
    stderr = run_batch("class", "out", expected_status=2, cwd=tmp_path).stderr
    assert "was not written by the grader" in stderr
    assert (tmp_path / "out" / name).read_text() == "unrelated"


def test_later_schema_version_is_rejected_and_not_modified(tmp_path):
    query_database(tmp_path, "PRAGMA user_version = 999")
    with pytest.raises(GraderError, match="later release"), open_store(tmp_path, []):
        pass
    assert query_database(tmp_path, "PRAGMA user_version") == [(999,)]


@linux_only
def test_unfinished_run_leaves_no_earlier_marks_under_their_names(old_output, tmp_path):
    write_tree(tmp_path, CLASS_0_2_0)
    environment = write_sitecustomize(tmp_path, WITHOUT_LANDLOCK)  # the first job stops the run
    run_batch("class", "out", expected_status=2, cwd=tmp_path, env=environment)
    for name in ("grades.csv", "gradebook.csv", "index.html"):
        assert not (old_output / name).exists()
        assert (old_output / f"{name}.outdated").read_bytes() == (OUTPUT_0_2_0 / name).read_bytes()


def test_edited_report_of_a_removed_student_is_kept_as_a_backup(tmp_path):
    with open_store(tmp_path, []) as store:
        store.write_files(dict.fromkeys(["reports/ada.html", "reports/ada.json"], b"generated"))
        store.save_result("ada", "fingerprint", RESULT)
        write_tree(tmp_path, {"reports/ada.html": "edited"})
        store.remove_other_students((), ())
        assert store.load_result("ada", ["fingerprint"], []) is None
    assert list_files(tmp_path / "reports") == {"ada.edited-1.html"}
