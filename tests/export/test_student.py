"""Hidden parts, and the bundle of `grader export student`."""

import json
import zipfile

import pytest
from support import REPOSITORY, SUBMISSIONS, get_codes, get_statuses, run_grader, write_variant
from support.export import BIAS_PENALTY_MISTAKE, run_export

from grader import Assignment, Function, GraderError, Part
from grader import grade as grade_file
from grader.assignments.lookup import load_assignment
from grader.cli import run_command
from grader.export.student import export_student_bundle
from grader.render import render
from grader.render.formats import FORMATS
from grader.spec.errors import AssignmentValidationError

SOLUTION = SUBMISSIONS / "rnn" / "step.py"
HIDDEN_PARTS = """
from dataclasses import replace
from grader import Probe

def draw_secret(draw):
    return Probe(draw_inputs(draw) | {"b": np.full(5, 0.4321)}, "secret probe")

def secret_function(x):
    return x + 1

assignment = replace(assignment, parts=[
    assignment.parts[0],
    Part("secret_part", "secret title", 17, forward, draw_secret, hidden=True),
    assignment.parts[1],
    Part("secret_other", "secret", 1, Function(secret_function), lambda _: {"x": 1}, hidden=True),
])
"""
OWN_STARTER = """
from pathlib import Path
from grader import Assignment, Function, Part

def double(x):
    return 2 * x

part = Part("double", "Double", 10, Function(double), lambda draw: {"x": draw.normal(3)})
assignment = Assignment("hw", [part], starters=Path(__file__).parent)
"""
NEW_PROBES = """
from dataclasses import replace
from grader.assignments.{} import assignment

first = assignment.parts[0]
assignment = replace(assignment, parts=[replace(first, probes=lambda draw: first.probes(draw))])
"""


@pytest.fixture(scope="module")
def assignment_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("instructor") / "hw.py"
    path.write_text((REPOSITORY / "examples" / "rnn.py").read_text() + HIDDEN_PARTS)
    return path


@pytest.fixture(scope="module")
def bundle(assignment_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("student") / "hw.zip"
    result = run_grader("export", "student", "--assignment", assignment_file, "--output", path)
    assert "2 of 4 parts" in result.stdout, result.stderr
    return path


@pytest.fixture(scope="module")
def report(assignment_file, tmp_path_factory):
    """Of a submission that prints its inputs, and fails on the hidden probe only."""
    leak = "    out = np.tanh(a)", "    print(b)\n    out = np.tanh(a) + (b[0] == b[1])"
    path = write_variant(tmp_path_factory.mktemp("work"), leak, original=SOLUTION)
    return grade_file(path, assignment=assignment_file)


def test_instructor_sees_hidden_parts_and_their_causes(report):
    parts = json.loads(render(report, "json"))["parts"]
    assert [part["hidden"] for part in parts] == [False, True, False, True]
    assert (report.score, report.max_score) == (100, 118)
    assert "line 11" in parts[1]["detail"]
    assert "secret title" in render(report, "text")


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"text", "json"}))
def test_students_see_nothing_of_a_hidden_part(report, name):
    document = render(report, name)
    if name == "gradescope":
        results = json.loads(document)
        visibilities = [test.get("visibility") for test in results["tests"]]
        assert visibilities == [None, None, "hidden", "hidden"]
        document = json.dumps([results["output"], results["tests"][:2]])
    if name == "prairielearn":
        assert json.loads(document)["score"] == 100 / 118
    assert not [text for text in ("secret", "0.4321", "/118") if text in document + report.printed]


def test_reason_for_no_mark_omits_the_score_of_hidden_parts(grade, tmp_path, assignment_file):
    write_variant(tmp_path, original=SOLUTION, name="a.py")
    write_variant(tmp_path, ("np.tanh(a)", "np.tanh(2 * a)"), original=SOLUTION, name="b.py")
    with pytest.raises(GraderError, match=r"a\.py \(100/100\), b\.py \(\d+/100\)"):
        grade(tmp_path, assignment=assignment_file)


def test_pass_score_must_be_reachable_without_hidden_parts(assignment_file):
    options = "--assignment", assignment_file, "--format=junit", "--pass-score=101"
    assert "above the maximum score of 100" in run_grader("run", SOLUTION, *options).stderr


@pytest.mark.parametrize("platform", ["github", "classroom50"])
def test_public_export_refuses_a_hidden_part(tmp_path, assignment_file, platform):
    result = run_export(platform, "--assignment", assignment_file, cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "grader export student" in result.stderr


def test_public_export_takes_a_bundle(tmp_path, bundle):
    assert run_export("github", "--assignment", bundle, cwd=tmp_path).returncode == 0
    assert [path.name for path in tmp_path.rglob("hw.*")] == ["hw.zip"]


def test_bundle_has_no_reference_source_and_no_hidden_part(bundle):
    with zipfile.ZipFile(bundle) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"rnn_step_backward" in content
    assert not [text for text in (b"secret", b"np.tanh", b"Wx.T") if text in content]


def test_bundle_gives_the_starter_of_the_assignment(grade, tmp_path, assignment_file, bundle):
    for name, source in (("own.py", assignment_file), ("start.py", bundle)):
        assert run_command(["init", str(tmp_path / name), f"--assignment={source}"]) == 0
    starter = (tmp_path / "start.py").read_text()
    assert starter == (tmp_path / "own.py").read_text()
    assert "Return dx, dh" in starter
    assert "secret" not in starter
    assert get_statuses(grade(tmp_path / "start.py", assignment=bundle)) == ["missing"] * 2


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("out = np.tanh(a)", "out = np.tanh(a)", ["pass", "pass"]),
        ("h.dot(Wh) + b", "h.dot(Wh) - b", ["fail", "pass"]),
        ("da.dot(cache.Wh.T)", "da.dot(cache.Wh)", ["pass", "fail"]),
    ],
)
def test_bundle_marks_and_locates(grade, tmp_path, bundle, old, new, statuses):
    report = grade(write_variant(tmp_path, (old, new), original=SOLUTION), assignment=bundle)
    assert get_statuses(report) == statuses
    assert [new in item["source"] for item in report["findings"]] == [True] * ("fail" in statuses)


def test_bundle_of_a_cost_function_checks_its_gradient(grade, tmp_path):
    export_student_bundle(str(REPOSITORY / "examples" / "softmax.py"), path := tmp_path / "b")
    report = grade(SUBMISSIONS / "softmax", assignment=path)
    assert (report["score"], report["gradient_check"]["verdict"]) == (100, "right")


@pytest.mark.parametrize(
    ("slope", "line"),
    [
        ("* np.sin(dout) * np.exp(cache.out)", None),
        # It is right for the sums, so the cache is at fault and not the tanh on the line before.
        ("/ np.cosh(cache.out) ** 2", 11),
    ],
)
def test_bundle_does_not_blame_a_sound_line(grade, tmp_path, bundle, slope, line):
    path = write_variant(tmp_path, ("* (1 - cache.out * cache.out)", slope), original=SOLUTION)
    assert [finding["line"] for finding in grade(path, assignment=bundle)["findings"]] == [line]


def test_bundle_has_own_starters_and_handouts(tmp_path):
    (path := tmp_path / "hw.py").write_text(NEW_PROBES.format("l_layer"))
    export_student_bundle(str(path), tmp_path / "hw.zip")
    assert run_grader("init", "w/", "--assignment", "hw.zip", cwd=tmp_path).returncode == 0
    assert "def relu_backward" in (tmp_path / "w" / "dnn_utils.py").read_text()
    assert "answers yes or no" in (tmp_path / "w" / "submission.py").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_unchanged_starter_is_not_an_attempt(grade, tmp_path, encoding):
    """The starter runs and gives wrong values, so only its text shows that it is not the work."""
    starter = "# Zoë's course\ndef double(x):\n    return x\n".encode(encoding)
    (tmp_path / "starter.py.txt").write_bytes(starter)
    (path := tmp_path / "hw.py").write_text(OWN_STARTER)
    export_student_bundle(str(path), tmp_path / "hw.zip")
    assert run_command(["init", str(tmp_path / "hw.ipynb"), "--assignment", str(path)]) == 0
    (directory := tmp_path / "work").mkdir()
    (directory / "blank.py").write_bytes(starter.replace(b"\n", b"\r\n"))
    (directory / "mine.py").write_text("def double(x):\n    return x + x\n")
    for assignment in (path, tmp_path / "hw.zip"):
        assert grade(directory, assignment=assignment)["score"] == 10


def test_bundle_of_a_changed_built_in_assignment_names_mistakes(grade, tmp_path):
    (path := tmp_path / "hw.py").write_text(
        "from grader.assignments import ex4\n"
        "assignment = ex4.assignment.changed(name='hw', points={'feedforward': 1})"
    )
    export_student_bundle(str(path), bundle := tmp_path / "hw.zip")
    submission = write_variant(tmp_path, BIAS_PENALTY_MISTAKE)
    report = grade(submission, assignment=bundle)
    assert (report["assignment"], report["score"], report["max_score"]) == ("hw", 56, 71)
    assert get_codes(report) == ["penalty-includes-bias"]


def test_assignment_that_needs_code_is_not_bundled(tmp_path):
    (path := tmp_path / "hw.py").write_text(NEW_PROBES.format("ex4"))
    with pytest.raises(GraderError, match="a bundle holds no code"):
        export_student_bundle(str(path), tmp_path / "hw.zip")


@pytest.mark.parametrize("name", ["manifest", "other"])
def test_other_zip_is_not_a_bundle(tmp_path, name):
    with zipfile.ZipFile(path := tmp_path / "work.zip", "w") as archive:
        archive.writestr(name, "text")
    with pytest.raises(GraderError, match="is not a bundle"):
        load_assignment(path)


def test_visible_part_cannot_build_on_a_hidden_one():
    function = Function(lambda x: x, name="identity")
    hidden = Part("a", "A", 1, function, dict, hidden=True)
    with pytest.raises(AssignmentValidationError, match="Part 'b': hidden must be True"):
        Assignment("hw", [hidden, Part("b", "B", 1, function, dict, builds_on="a")])
