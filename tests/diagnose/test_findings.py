"""The code, text and line of findings for errors, general defects and warnings."""

import pytest
from support.core import (
    BY_COLUMNS,
    COST_ONLY,
    COURSE_LAYER_SIZES,
    EX4,
    SMALL_EX4,
    VECTORIZED,
    RecordingSession,
    build_assignment,
    draw_vector_probe,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    list_codes,
    list_statuses,
)

from grader.diagnose.findings import search_function_body
from grader.load.program import ErrorInfo, Signature
from grader.location import SourceLocation
from grader.spec import FallbackProbe, Mistake
from grader.worker.protocol import LoadResult

pytestmark = ignores_matrix_warning


def double(x):
    return 2 * x


DOUBLE = build_assignment(double, draw_vector_probe)


def get_only_finding(source, assignment=DOUBLE, **options):
    [finding] = grade_source(source, assignment, **options).findings
    return finding


# Missing and unwritten functions


def test_missing_function_lists_the_first_few_that_exist():
    assert get_only_finding("").message == "There is no function double."
    source = "".join(f"def {name}(x): ...\n" for name in "abcdefghij")
    finding = get_only_finding(source, function="twice")
    assert finding.message == "There is no function twice. The file has a, b, c, d, e, f, g, h."
    assert "--function" in finding.hint
    assert "--function" not in get_only_finding(source, strict=True).hint


def test_function_option_is_suggested_for_the_first_function_only():
    finding = get_only_finding(edit_source(VECTORIZED, ("sigmoidGradient", "other")), SMALL_EX4)
    assert finding.message == "There is no function sigmoidGradient."
    assert "--function" not in finding.hint


@pytest.mark.parametrize(("strict", "reason"), [(False, "its parameters"), (True, "--strict")])
def test_function_with_other_parameters_cannot_be_called(strict, reason):
    finding = get_only_finding("def double(x, y): ...", strict=strict)
    assert (finding.code, finding.line) == ("cannot-call", 1)
    assert finding.message.startswith(f"Could not call double(x, y): {reason}")


@pytest.mark.parametrize(
    ("fields", "code", "line"),
    [
        ({"error": ErrorInfo("unreadable", "", [])}, "unreadable", None),
        (
            {"syntax_errors": [ErrorInfo("syntax-error", "", [SourceLocation("a.py", None, 3)])]},
            "syntax-error",
            3,
        ),
    ],
)
def test_load_failure_is_an_error_rather_than_a_missing_function(fields, code, line):
    session = RecordingSession("")
    session.load_result = session.load_result._replace(**fields)
    report = grade_source(session, DOUBLE)
    assert list_statuses(report.parts) == ["error"]
    assert [(finding.code, finding.line) for finding in report.findings] == [(code, line)]


@pytest.mark.parametrize(
    ("body", "message", "hint"),
    [
        ("raise NotImplementedError", "is not written yet", "It is called like this"),
        (
            "return 0 * x",
            "returns only zeros for result, which counts as not written yet",
            "If you have written it, check its",
        ),
        ("return map(abs, x)", "returns a map, not numbers", "It is called like this"),
        ("2 * x", "returns nothing for result", "If you have written it, check that it ends"),
    ],
)
def test_unwritten_function(body, message, hint):
    finding = get_only_finding(f"def double(x):\n    {body}")
    assert (finding.code, finding.message) == ("not-written", f"double {message}.")
    assert finding.hint.startswith(f"Begin here: the first part is 'All'. {hint}")


def test_unwritten_gradient_is_named_as_one_thing():
    finding = get_only_finding(edit_source(VECTORIZED, COST_ONLY), SMALL_EX4)
    assert finding.message == "nnCostFunction returns nothing for the gradient."
    assert "Begin here" not in finding.hint


# Errors


def test_shape_mismatch_describes_the_operands_on_a_small_probe():
    finding = get_only_finding(edit_source(VECTORIZED, ("a2 @ Theta2.T", "a2 @ Theta2")), EX4)
    assert finding.message.startswith("The shapes do not fit. On a 4-7-3 network")
    assert "`a2` is 11×8; `Theta2` is 3×8. `z3` should be 11×3." in finding.message
    assert finding.hint.endswith("ways of passing the arguments got further.")


def test_other_exception_keeps_its_message():
    finding = get_only_finding(edit_source(VECTORIZED, ("a3 - Y", "a3 - Y[m]")), SMALL_EX4)
    assert "IndexError" in finding.message


def test_undefined_name_is_reported_on_its_line_despite_an_earlier_mistake():
    source = edit_source(VECTORIZED, ("sigmoid(z3)", "np.tanh(z3)"), ("a3 - Y", "a3 - y_true"))
    assert get_only_finding(source, SMALL_EX4).source == "d3 = a3 - y_true"


def test_hint_shows_a_signature_only_if_it_differs_from_the_submitted_one():
    assert "signature works" in get_only_finding("def double(v):\n    1 / 0").hint
    assert "signature works" not in get_only_finding("def double(x):\n    1 / 0").hint


def test_hint_does_not_mention_a_search_of_one_convention():
    assignment = build_assignment(double, lambda draw: {"x": draw.normal((2, 2))})
    assert get_only_finding("def double(x):\n    1 / 0", assignment).hint == ""


def test_timeout_names_the_probe_and_points_at_the_definition():
    finding = get_only_finding(RecordingSession("def double(x): ...", lambda request: "timeout"))
    assert (finding.code, finding.line) == ("timeout", 1)
    assert finding.message == "double was called on 5 numbers. It was stopped."


LOOP_SOURCE = '''\
def double(v):
    """Repeat
    while v is small."""
    if True:  # not v
        pass
    while 5 % 2 and v.any():
        pass
'''


@pytest.mark.parametrize(
    ("source", "code", "expected"),
    [
        (LOOP_SOURCE, "timeout", ("endless-loop", 6)),
        (LOOP_SOURCE, "exited", ("exited", 1)),
        (
            f"def double(v): ...\n{LOOP_SOURCE.replace('double', 'b')}",
            "timeout",
            ("endless-loop", 1),
        ),
    ],
    ids=["loop", "other termination", "loop in the next function"],
)
def test_timeout_mistake_points_at_the_condition_on_its_input(source, code, expected):
    mistake = Mistake("endless-loop", "It never ends", "", {}, condition_input="x")
    assignment = build_assignment(double, draw_vector_probe, timeout_mistake=mistake)
    finding = get_only_finding(RecordingSession(source, lambda request: code), assignment)
    assert (finding.code, finding.line) == expected


def test_wrong_branch_points_at_the_condition_on_its_input():
    steps = {"double": lambda step, x: -step(x)}
    mistake = Mistake("wrong-branch", "The test is reversed", "", steps, condition_input="x")
    assignment = build_assignment(double, draw_vector_probe, mistakes=[mistake])
    source = "def double(v):\n    if v.any():\n        return -2 * v"
    finding = get_only_finding(source, assignment)
    assert (finding.code, finding.line) == ("wrong-branch", 2)


# Wrong values that match no known mistake

DEFECTS = {
    "cost array": ("return J,", "return J * np.ones(2),", "cost-not-scalar", "a vector of 2"),
    "short gradient": (
        "grad1.ravel()",
        "grad1[1:].ravel()",
        "shape-mismatch",
        "54 entries, for 59",
    ),
    "not finite": ("np.log(a3)", "np.log(-a3)", "not-finite", "NaN or infinity"),
    "random": ("J = cost", "J = np.random.rand() + cost", "not-deterministic", "other values"),
    "constant": (
        "    cut =",
        "    nn_params = np.ones_like(nn_params)\n    cut =",
        "ignores-weights",
        "whatever",
    ),
    "unknown": ("J = cost", "J = np.sin(a3[0, 0]) + cost", "unexplained", "knows: J is"),
}


@pytest.mark.parametrize(("old", "new", "code", "fragment"), DEFECTS.values(), ids=DEFECTS)
def test_general_defect(old, new, code, fragment):
    finding = get_only_finding(edit_source(VECTORIZED, (old, new)), SMALL_EX4)
    assert finding.code == code
    assert fragment in finding.message


def test_cost_in_the_shape_of_a_weight_matrix_is_not_scalar():
    source = edit_source(VECTORIZED, ("np.sum(Theta1[:, 1:] ** 2)", "Theta1[:, 1:] ** 2"))
    assert list_codes(grade_source(source)) == ["cost-not-scalar"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("np.eye(num_labels)", "np.eye(num_labels, dtype=np.uint8)", "targets-unsigned"),
        ("np.sum(-Y *", "np.sum(np.logical_not(Y) *", "targets-boolean"),
        (
            "(2 * m) * squares",
            "(2 * m) * np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2)",
            "penalty-scale",
        ),
        ("d3.T @ a2 / m", "np.zeros(Theta2.shape)", "not-written"),
        (
            "    grad2[:, 1:] +=",
            "    grad2[:, 0] += lambda_ / m\n    grad2[:, 1:] +=",
            "gradient-penalty-includes-bias",
        ),
    ],
)
def test_mistake_has_one_finding(old, new, code):
    assert list_codes(grade_source(edit_source(VECTORIZED, (old, new)))) == [code]


def test_clipping_is_named_although_only_the_digits_show_it():
    source = edit_source(VECTORIZED, ("sigmoid(z3)", "sigmoid(z3).clip(1e-4, 1 - 1e-4)"))
    assert list_codes(grade_source(source, EX4)) == ["activation-clipped"]


def test_strict_names_the_convention_under_which_the_function_is_correct():
    finding = get_only_finding(edit_source(VECTORIZED, *BY_COLUMNS), SMALL_EX4, strict=True)
    assert finding.code == "wrong-convention"
    assert "called with weights column by column. It is called with weights row" in finding.message


def test_strict_names_that_convention_after_an_exception_too():
    source = edit_source(VECTORIZED, ("np.column_stack([np.ones(m), X])", "X"))
    assert "X with its bias column" in get_only_finding(source, SMALL_EX4, strict=True).hint


def test_removed_call_is_reported_for_code_that_needs_matrix_arguments():
    statements = """
    row = np.matrix(np.append([1], X[0]))
    outer = row.T.dot(X[0])
    m = len(X)"""
    finding = get_only_finding(
        edit_source(VECTORIZED, ("\n    m = X.shape[0]", statements)), SMALL_EX4
    )
    assert (finding.code, finding.source[:3]) == ("removed-api", "row")
    assert "With plain arrays it fails" in finding.hint


def test_timeout_hint_names_a_while_loop():
    source = "def double(x):\n    y = x\n    while y is x:\n        pass"
    finding = get_only_finding(RecordingSession(source, lambda request: "timeout"))
    assert (finding.line, "loop on line 3" in finding.hint) == (1, True)


def test_unwritten_penalty_blames_no_line():
    lines = edit_source(VECTORIZED, (" + lambda_ / (2 * m) * squares", "")).splitlines()
    source = "\n".join(line for line in lines if "[:, 1:] ** 2" not in line and "+=" not in line)
    finding = grade_source(source).findings[0]
    assert (finding.code, finding.line) == ("penalty-missing", None)
    assert "not written yet" in finding.hint


def test_finding_quotes_no_entry_that_another_mistake_changes():
    edits = ("a1 / m", "a1"), ("grad2.ravel()", "grad2.ravel('F')")
    messages = {f.code: f.message for f in grade_source(edit_source(VECTORIZED, *edits)).findings}
    assert "Theta1_grad[" in messages["gradient-scale"]
    assert "Theta2_grad[" in messages["gradient-order"]


def test_one_of_two_mistakes_promises_no_right_result():
    edits = ("a3 - Y", "Y - a3"), (" * sigmoidGradient(z2)", "")
    findings = grade_source(edit_source(VECTORIZED, *edits)).findings
    assert [finding.trace.partition(":")[0] for finding in findings] == ["A lead"] * 2


def test_factor_that_varies_with_the_probe_is_quoted_with_its_own_probe():
    source = edit_source(VECTORIZED, ("lambda_ / (2 * m)", "lambda_ / (2 * num_labels)"))
    message = get_only_finding(source, EX4).message
    assert "a factor of 3.667. On a 4-7-3 network with 11 examples" in message


def test_one_absent_output_is_not_written():
    assignment = build_assignment(
        lambda x: (x, -x), draw_vector_probe, name="f", outputs=["a", "b"]
    )
    finding = get_only_finding("def f(x):\n    return x", assignment)
    assert (finding.code, finding.message) == ("not-written", "f returns nothing for b.")


def test_wrong_shape_states_both_shapes():
    finding = get_only_finding("def double(x):\n    return np.outer(x, x)")
    assert finding.message == "On 5 numbers, your result is 5×5; it should be a vector of 5."


def test_global_that_shadows_the_weights_is_named():
    edit = ("    a1 =", "    Theta1 = np.ones_like(Theta1)\n    a1 =")
    session = RecordingSession(edit_source(VECTORIZED, edit))
    functions = session.load_result.functions
    functions[-1] = functions[-1]._replace(data_globals=["Theta1"])
    assert "reads the global Theta1" in get_only_finding(session, SMALL_EX4).message


def test_message_has_the_fitted_factor_and_the_origin_of_the_error():
    steps = {"double": lambda step, x: step(x)}
    mistake = Mistake("scale", "Off by {factor}", "", steps, lambda factor, inputs: f"{factor:.0f}")
    assignment = build_assignment(
        double,
        draw_vector_probe,
        mistakes=[mistake],
        describe_error_origin=lambda probe, masks, mistake: f"See {mistake.code}.",
    )
    message = get_only_finding("def double(x):\n    return 6 * x", assignment).message
    assert message.startswith("Off by 3: result[")
    assert message.endswith(". See scale.")


# Warnings


@pytest.mark.parametrize(
    ("strict", "severity", "parts"), [(False, "warning", ()), (True, "error", ("all",))]
)
def test_changed_argument_points_at_the_first_change(strict, severity, parts):
    source = (
        "def double(x):\n    if x.size > 3:\n        x *= 2\n        return x\n    return 2 * x"
    )
    assignment = build_assignment(double, lambda draw: [draw_vector_probe(draw, n) for n in (3, 5)])
    finding = get_only_finding(source, assignment, strict=strict)
    assert (finding.code, finding.line) == ("mutates-arguments", 3)
    assert (finding.severity, finding.parts) == (severity, parts)


def test_changed_argument_points_at_the_definition_without_a_trace():
    source = "def double(x):\n    large = np.zeros(3_000_000)\n    x *= 2\n    return x"
    assert get_only_finding(source).line == 1


def test_hardcoded_size_is_one_warning_for_all_parts():
    report = grade_source(edit_source(VECTORIZED, COURSE_LAYER_SIZES), EX4)
    assert (report.score, list_codes(report)) == (100, ["hardcoded-size"])
    assert report.findings[0].source.endswith("= 400, 25")


@pytest.mark.parametrize(
    ("lines", "pattern", "expected_line"),
    [
        (["n = 10", "return 2 * x.reshape(n)"], "10", 2),
        (["n = 10", "return 2 * x.reshape(10)"], "10", 3),
        (["n = 10", "return 2 * x.reshape(n)"], "", 3),
        (["n = 5 + 5", "return 2 * x.reshape(n)"], "10", 3),
        (["x = x.reshape(5 + 5)", "return 20 * x / 10"], "10", 2),
        (["n = len(x)", "return 20 * x / n"], "10", 1),
        (["n = len(x)", "return 2 * n * x / 10"], "10", 3),
    ],
)
def test_fallback_warning_points_at_the_size_or_the_raising_line(lines, pattern, expected_line):
    def draw_probes(draw):
        larger = draw_vector_probe(draw, 10)
        fallback = FallbackProbe(lambda: larger, "hardcoded-size", "needs 10.", pattern)
        return [draw_vector_probe(draw, fallback=fallback)]

    source = "\n    ".join(["def double(x):", *lines])
    finding = get_only_finding(source, build_assignment(double, draw_probes))
    assert (finding.message, finding.line) == ("double needs 10.", expected_line)


def test_percent_sign_starts_a_comment_in_octave():
    signature = Signature("f", ["x"], {}, [], [], [], SourceLocation("f.m", None, 1))
    sources = {("f.m", None): "function y = f(x)\n  % 400 pixels\n  y = x(1:400);"}
    assert search_function_body("400", signature, LoadResult(sources=sources)).line == 3


def test_error_on_a_fallback_is_reported_instead_of_the_hardcoded_size():
    def draw_probes(draw):
        larger = draw_vector_probe(draw, 10)
        return [draw_vector_probe(draw, fallback=FallbackProbe(lambda: larger))]

    source = "def double(x):\n    x = x.reshape(10)\n    return x / x[10]"
    assert get_only_finding(source, build_assignment(double, draw_probes)).line == 3
