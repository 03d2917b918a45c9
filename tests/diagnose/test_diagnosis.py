"""An internal error of the diagnosis loses the explanation, but not the marks."""

import pytest
from support.core import (
    VECTORIZED,
    WRONG_DELTA_SIGN,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    list_statuses,
)

from grader.diagnose import diagnosis
from grader.diagnose.proof import RepairSearch

pytestmark = ignores_matrix_warning

WRONG_SOURCE = edit_source(VECTORIZED, WRONG_DELTA_SIGN)


def raise_key_error(*arguments):
    raise KeyError("text of the reference")


def test_internal_error_fails_a_test(monkeypatch):
    monkeypatch.setattr(RepairSearch, "find_repairs", raise_key_error)
    with pytest.raises(KeyError):
        grade_source(WRONG_SOURCE)


def test_learner_gets_the_marks_after_an_internal_error(grade, tmp_path, monkeypatch):
    monkeypatch.delenv(diagnosis.RAISE_VARIABLE)
    monkeypatch.setattr(RepairSearch, "find_repairs", raise_key_error)
    (tmp_path / "work.py").write_text(WRONG_SOURCE)
    report = grade(tmp_path / "work.py")
    [finding] = report["findings"]
    assert report["score"] == 50
    assert (finding["code"], finding["severity"]) == ("diagnosis-failed", "error")
    assert finding["parts"] == [part["id"] for part in report["parts"][3:]]
    assert "KeyError" in finding["message"] and "text of the reference" not in str(report)


def test_internal_error_at_full_marks_is_a_warning(monkeypatch):
    monkeypatch.delenv(diagnosis.RAISE_VARIABLE)
    monkeypatch.setattr(diagnosis, "check_consistency", raise_key_error)
    report = grade_source(VECTORIZED)
    assert list_statuses(report.parts) == ["pass"] * 5
    assert [finding.severity for finding in report.findings] == ["warning"]
