"""Octave submissions from the file to the report, with a real Octave in the sandbox."""

import json
import sys

import pytest
from support import SUBMISSIONS, get_statuses, needs_octave, run_grader
from support.core import SMALL_EX4

EXAMPLE_PATH = SUBMISSIONS / "octave" / "nnCostFunction.m"
COST_SOURCE = EXAMPLE_PATH.read_text()
DERIVATIVE_SOURCE = EXAMPLE_PATH.with_name("sigmoidGradient.m").read_text()
FIRST_STATEMENT = "  split = "
HEADER_LINE, FIRST_STATEMENT_LINE = 1, 4
# Only the part for sigmoidGradient.m can pass when nnCostFunction.m does not run.
STATUSES_WITHOUT_COST = ["error", "error", "pass", "error", "error"]

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")


@pytest.fixture
def grade_cost_source(grade, tmp_path):
    """Return a function that grades a source as nnCostFunction.m, with a correct sibling."""

    def grade_cost_source(source, assignment=SMALL_EX4, **options):
        (tmp_path / "nnCostFunction.m").write_text(source, encoding="utf-8")
        (tmp_path / "sigmoidGradient.m").write_text(DERIVATIVE_SOURCE, encoding="utf-8")
        return grade(tmp_path / "nnCostFunction.m", assignment=assignment, **options)

    return grade_cost_source


def edit_cost_source(*replacements):
    source = COST_SOURCE
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new, count=1)
    return source


def prepend_statement(statement):
    return edit_cost_source((FIRST_STATEMENT, f"{statement}\n{FIRST_STATEMENT}"))


def get_finding(report, code):
    findings = [finding for finding in report["findings"] if finding["code"] == code]
    assert findings, report["findings"]
    return findings[0]


@needs_octave
def test_example_gets_full_marks():
    result = run_grader("run", EXAMPLE_PATH, "--format", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["score"], report["findings"]) == (0, 100, [])


@needs_octave
def test_command_finds_the_line_of_a_mistake(tmp_path):
    """The command's fork server preloads fewer modules than that of the other tests."""
    source = edit_cost_source(("delta3 = h - Y;", "delta3 = h + Y;"))
    (tmp_path / "nnCostFunction.m").write_text(source, encoding="utf-8")
    (tmp_path / "sigmoidGradient.m").write_text(DERIVATIVE_SOURCE, encoding="utf-8")
    result = run_grader("run", tmp_path / "nnCostFunction.m", "--format", "json")
    [finding] = json.loads(result.stdout)["findings"]
    assert "h + Y" in source.splitlines()[finding["line"] - 1]


@needs_octave
def test_removed_syntax_and_missing_semicolons_get_full_marks(grade_cost_source):
    source = edit_cost_source(
        ("h - Y;", "h .- Y"),
        ("W1(:) .^ 2", "W1(:) .** 2"),
        ("a1 = [ones(m, 1), X];", "a1 = [ones(size(X), 1), \\\n X]"),
        (
            "-sum(sum(Y .* log(h) + (1 - Y) .* log(1 - h)))",
            "-sum(Y .* log(h) .+ (1 - Y) .* log(1 - h), 'all')",
        ),
    )
    report = grade_cost_source(source, "ex4")  # echoing 5,000 rows would time out
    assert report["score"] == 100
    assert "delta3 =" in report["printed"]


@needs_octave
@pytest.mark.parametrize(
    ("file_name", "comment", "encoding", "newline"),
    [
        ("nnCostFunction (1).m", "反向传播 誠", "gbk", "\r\n"),
        ("Übung 4.m", "coût", "latin-1", "\r"),
        ("NNCOSTFUNCTION-1.M", "λ", "utf-8-sig", "\n"),
    ],
)
def test_any_file_name_encoding_and_newline_is_accepted(
    grade, tmp_path, file_name, comment, encoding, newline
):
    path = tmp_path / file_name
    path.write_text(f"% {comment}\n{COST_SOURCE}{DERIVATIVE_SOURCE}", encoding, newline=newline)
    assert grade(path, assignment=SMALL_EX4)["score"] == 100


@needs_octave
@pytest.mark.parametrize(
    ("old", "new", "expected_code", "failed_indices"),
    [
        ("(y == 1:num_labels)", "repmat(y, 1, num_labels)", "raw-labels", [0, 1, 3, 4]),
        (
            "sum(W1(:) .^ 2) + sum(W2",
            "sum(Theta1(:) .^ 2) + sum(Theta2",
            "penalty-includes-bias",
            [1],
        ),
        ("lambda / (2 * m)", "lambda / 2 * m", "penalty-scale", [1]),
        (
            "sigmoidGradient(z2)",
            "sigmoidGradient(a2(:, 2:end))",
            "derivative-at-activation",
            [3, 4],
        ),
        ("= h - Y", "= (h - Y) .* h .* (1 - h)", "output-delta-extra-derivative", [3, 4]),
    ],
)
def test_known_mistake_is_diagnosed(grade_cost_source, old, new, expected_code, failed_indices):
    report = grade_cost_source(edit_cost_source((old, new)))
    expected_statuses = ["fail" if index in failed_indices else "pass" for index in range(5)]
    assert get_statuses(report) == expected_statuses
    assert get_finding(report, expected_code)["severity"] == "error"


@needs_octave
@pytest.mark.parametrize(
    ("statement", "expected_code", "expected_line"),
    [
        ("x = (1 + ;", "syntax-error", FIRST_STATEMENT_LINE),
        ("x = X * X(:);", "shape-mismatch", FIRST_STATEMENT_LINE),
        ("exit(0)", "exited", HEADER_LINE),
    ],
)
def test_error_in_one_file_does_not_affect_the_other(
    grade_cost_source, statement, expected_code, expected_line
):
    report = grade_cost_source(prepend_statement(statement))
    assert get_statuses(report) == STATUSES_WITHOUT_COST
    assert get_finding(report, expected_code)["line"] == expected_line


@needs_octave
@pytest.mark.parametrize("name", ["reshape", "repmat"])  # a builtin, and one of Octave's .m files
def test_invalid_call_is_reported_on_its_line(grade_cost_source, name):
    finding = get_finding(grade_cost_source(prepend_statement(f"x = {name}(X);")), "exception")
    assert f"Invalid call to {name}" in finding["message"]
    assert finding["line"] == FIRST_STATEMENT_LINE


@needs_octave
def test_matlab_calls_get_full_marks(grade_cost_source):
    source = edit_cost_source(
        ("size(X, 1)", "height(X)"),
        ("sum(W1(:) .^ 2) + sum(W2(:) .^ 2)", "sum(W1 .^ 2, [1 2]) + sumsqr(W2)"),
    )
    assert grade_cost_source(source)["score"] == 100


@needs_octave
def test_unassigned_gradient_does_not_affect_the_cost(grade_cost_source):
    report = grade_cost_source(edit_cost_source(("grad = [Theta1_grad(:); Theta2_grad(:)];", "")))
    assert get_statuses(report) == ["pass", "pass", "pass", "missing", "missing"]


@needs_octave
def test_infinite_loop_times_out(grade_cost_source):
    report = grade_cost_source(prepend_statement("while true, end"), timeout=0.4)
    assert get_finding(report, "timeout")["severity"] == "error"
    assert get_statuses(report)[0] == "error"


@needs_octave
@needs_linux
def test_memory_limit_is_enforced(grade_cost_source):
    statement = "block = ones(12000);"  # 1.2 GB, which the default limit allows
    report = grade_cost_source(prepend_statement(statement), memory=300)
    assert get_finding(report, "out-of-memory")["severity"] == "error"
    assert get_statuses(report) == STATUSES_WITHOUT_COST


@needs_octave
@needs_linux
@pytest.mark.parametrize(("block_mb", "expected_codes"), [(56, []), (72, ["out-of-memory"])])
def test_memory_limit_excludes_the_buffers_of_blas(grade_cost_source, block_mb, expected_codes):
    # OpenBLAS maps 128 MB for the product. The block is allocated once, and before that.
    statement = f"persistent block = zeros({block_mb} * 2^17, 1); ones(200) * ones(200);"
    report = grade_cost_source(prepend_statement(statement), memory=64, timeout=2)
    assert [finding["code"] for finding in report["findings"]] == expected_codes


@needs_octave
@needs_linux
@pytest.mark.parametrize(
    "statement_template",
    [
        "[~, text] = system('echo changed > {new_path}');",
        "disp(fileread('{existing_path}'));",
        "save('{existing_path}', 'lambda');",
        "save('{new_path}', 'lambda');",
    ],
)
def test_file_access_and_subprocesses_are_blocked(grade_cost_source, tmp_path, statement_template):
    existing_path, new_path = tmp_path / "existing.txt", tmp_path / "new.txt"
    existing_path.write_text("not for learners")
    statement = statement_template.format(existing_path=existing_path, new_path=new_path)
    report = grade_cost_source(prepend_statement(statement))
    assert get_finding(report, "blocked")["line"] == FIRST_STATEMENT_LINE
    assert "not for learners" not in json.dumps(report)
    assert existing_path.read_text() == "not for learners"
    assert not new_path.exists()


@needs_octave
def test_empty_file_gets_no_mark(tmp_path):
    (tmp_path / "nnCostFunction.m").touch()
    result = run_grader("run", tmp_path / "nnCostFunction.m")
    assert (result.returncode, result.stdout) == (2, "")
    assert "nnCostFunction.m is empty" in result.stderr


@needs_linux
def test_missing_octave_exits_with_an_error_and_no_report(tmp_path):
    result = run_grader("run", EXAMPLE_PATH, "--format", "json", env={"PATH": str(tmp_path)})
    assert (result.returncode, result.stdout) == (2, "")
    assert "apt install octave" in result.stderr


def test_file_above_the_size_limit_gets_no_mark(tmp_path):
    submission = tmp_path / "nnCostFunction.m"
    submission.write_text("%" * 1_000_001)
    result = run_grader("run", submission)
    assert (result.returncode, result.stdout) == (2, "")
    assert "1,000,000" in result.stderr


@needs_octave
@pytest.mark.parametrize(
    ("block", "last_line"),
    [
        ("for i = 1:m\n    Y(i, y(i)) = 1;", "end"),  # valid, but 5,000 times too slow
        ("if lambda > 0\n    Y = 1 * Y;", "end"),
        ("for i = 1:m\n    Y(i, y(i)) = 1;", "endfunction"),
    ],
)
def test_missing_end_is_a_syntax_error_at_its_block(grade_cost_source, block, last_line):
    source = edit_cost_source(
        ("  % Forward", f"  {block}\n  % Forward"), ("\nend", f"\n{last_line}")
    )
    [finding] = grade_cost_source(source, "ex4")["findings"]
    assert (finding["code"], finding["source"]) == ("syntax-error", block.partition("\n")[0])


@needs_octave
def test_missing_end_that_does_no_harm_loses_no_marks(grade_cost_source):
    source = edit_cost_source(("  % Forward", "  for i = 1:2\n    Y = 1 * Y;\n  % Forward"))
    assert grade_cost_source(source)["score"] == 100


LOOP_SOURCE = (
    COST_SOURCE.partition("  % Backward")[0]
    + """
  Theta1_grad = lambda * W1; Theta2_grad = lambda * W2;
  for i = 1:m
    targets(:, i) = Y(i, :);
  end
  for t = 1:m
    x = [1; X(t, :)'];
    z = Theta1 * x;
    a = [1; sigmoid(z)];
    output = sigmoid(Theta2 * a);
    d3 = output - targets(:, t);
    d2 = Theta2(:, 2:end)' * d3 .* sigmoidGradient(z);
    Theta1_grad += d2 * x';
    Theta2_grad += d3 * a';
  end
  grad = [Theta1_grad(:); Theta2_grad(:)] / m;
end
"""
)


@needs_octave
@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (COST_SOURCE, "W1 = [zeros(hidden_layer_size, 1)", "W1 = [zeros(hidden_layer_size, 2)"),
        (LOOP_SOURCE, "x = [1; X(t, :)", "x = [1; X(i, :)"),
    ],
    ids=["wrong shape that raises later", "stale loop index"],
)
def test_changed_line_is_located_and_confirmed(grade_cost_source, source, old, new):
    finding = grade_cost_source(source.replace(old, new))["findings"][0]
    assert finding["source"].startswith(new)
    assert "the result is right" in finding["trace"]


@needs_octave
def test_line_is_located_in_a_helper_file(grade_cost_source, tmp_path):
    helper = "function a = activate(z)\n  e = exp(-z);\n  a = 1 ./ (2 + e);\nend\n"
    (tmp_path / "activate.m").write_text(helper)
    finding = grade_cost_source(edit_cost_source(("sigmoid(z2)", "activate(z2)")))["findings"][0]
    assert (finding["file"].rpartition("/")[2], finding["line"]) == ("activate.m", 3)


@needs_octave
def test_correct_helper_is_not_blamed_for_what_its_caller_omits(grade, tmp_path):
    (tmp_path / "sigmoid.m").write_text("function g = sigmoid(z)\n  g = 1 ./ (1 + exp(-z));\nend")
    (tmp_path / "sigmoidGradient.m").write_text("function g = f(z)\n  g = sigmoid(z);\nend")
    (tmp_path / "nnCostFunction.m").write_text(COST_SOURCE)
    report = grade(tmp_path / "nnCostFunction.m", assignment=SMALL_EX4)
    assert report["findings"][0]["source"] == "g = sigmoid(z);"
