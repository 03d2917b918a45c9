"""Cases in which `grader export` refuses to write."""

import zipfile

import pytest
from support.export import needs_linux, run_export, write_instructor_files

pytestmark = needs_linux


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("platform", "pattern"), [("gradescope", "autograder.zip"), ("github", "*.whl")]
)
def test_existing_file_is_not_overwritten(tmp_path, platform, pattern):
    assert run_export(platform, cwd=tmp_path).returncode == 0
    (existing_path,) = tmp_path.rglob(pattern)
    for path in list_files(tmp_path):
        path.unlink()
    existing_path.write_text("original")
    result = run_export(platform, cwd=tmp_path)
    assert result.returncode == 2
    assert "already exists" in result.stderr
    assert [path.read_text() for path in list_files(tmp_path)] == ["original"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["gradescope", "--assignment", "ex5"], "ex5"),
        (["gradescope", "--fixtures", "."], "ex4weights.mat"),
        (["gradescope", "--submission", "../ex4.py"], "../ex4.py must be a relative path inside"),
        (["gradescope", "--root", "/week5"], "--root /week5 must be a relative path inside"),
        (["gradescope", "--root", "week5"], "--root week5 does not contain --submission ."),
        (["gradescope", "--include", "data.csv"], "--include data.csv needs --assignment FILE"),
        (["gradescope", "--minutes", "41"], "to 40"),
        (["gradescope", "--require", "numba; rm -r /"], "must be one package"),
        (["gradescope", "--require=--index-url=x"], "must be one package"),
        (["gradescope", "--require", "sklearn"], "Its package is scikit-learn"),
        (["github", "--require", "a @ file:///${{github.sha}}"], "cannot contain"),
        (["github", "--pass-score", "101"], "--pass-score 101 is above"),
        (["github", "--function", "${{ github.sha }}"], "cannot contain"),
        (["github", "--submission", "a\nb"], "cannot contain"),
        (["github", "--output", "grade"], "must end in .yml"),
    ],
)
def test_invalid_option_writes_nothing(tmp_path, arguments, expected_message):
    result = run_export(*arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert expected_message in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_data_file_outside_the_assignments_directory_must_be_named(tmp_path):
    assignment_option, *_ = write_instructor_files(tmp_path / "course")
    (assignment_path,) = (tmp_path / "course").glob("it*.py")
    assignment_path.write_text(assignment_path.read_text().replace('"data"', '"../data"'))
    (tmp_path / "course/data").move_into(tmp_path)
    result = run_export("gradescope", assignment_option, cwd=tmp_path)
    assert result.returncode == 2
    assert "name.txt, which is outside its directory" in result.stderr
    options = assignment_option, "--include=data/name.txt", "--minutes=40", "--memory=1024"
    stdout = run_export("gradescope", *options, cwd=tmp_path).stdout
    assert "at least 40 minutes" in stdout
    assert "at least 1,280 MB" in stdout
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        assert archive.read("assignment/data/name.txt") == b"week5"
