"""The search for a calling convention, judged by the marks and the count of calls."""

import pytest
from support.core import (
    BY_COLUMNS,
    COST_ONLY,
    COURSE_LAYER_SIZES,
    EX4,
    LABELS_FROM_1,
    LOOPS,
    VECTORIZED,
    RecordingSession,
    build_assignment,
    draw_vector_probe,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    judge_source,
    list_codes,
    list_statuses,
)

from grader.spec.draw import FIXED_SEED

pytestmark = ignores_matrix_warning

ONE_HOT = "np.eye(num_labels)[y]"
UNKNOWN_MISTAKE = ("a3 = sigmoid(z3)", "a3 = sigmoid(0.9 * z3)")


def build_session(*replacements, **options):
    return RecordingSession(edit_source(VECTORIZED, *replacements), **options)


def count_calls(session, min_example_count=0):
    requests = [
        request for request in session.requests if request.function_name == "nnCostFunction"
    ]
    calls = (request.arguments for request in requests if not request.data_files)
    return sum(max(arguments[4].shape) >= min_example_count for arguments in calls)


CONVENTIONS = {
    "weights column by column, labels from 1": [*BY_COLUMNS, LABELS_FROM_1],
    "labels from 1 in a column": [(ONE_HOT, "np.eye(num_labels)[y[:, 0] - 1]")],
    "one-hot labels in columns": [(ONE_HOT, "y.T")],
    "one-hot labels, 0 first": [(ONE_HOT, "np.roll(y, -1, axis=1)")],
    "one-hot labels, X with its bias column": [
        (ONE_HOT, "y"),
        ("np.column_stack([np.ones(m), X])", "X"),
    ],
    "np.matrix arguments": [
        ("np.column_stack([np.ones(m), X])", "np.column_stack([np.ones(m), X.A])")
    ],
}


@pytest.mark.parametrize(("description", "replacements"), CONVENTIONS.items(), ids=CONVENTIONS)
def test_correct_function_passes_under_its_convention(description, replacements):
    report = grade_source(build_session(*replacements))
    assert report.score == 100
    assert description in report.conventions[0]


def test_likeliest_convention_needs_one_call_for_each_probe():
    session = build_session()
    judge_source(session)
    assert count_calls(session) == 14  # 8 fixed, 2 seeded, 1 repeated, 3 for the method
    assert len(session.batches) == 5


def test_cost_only_function_needs_one_further_sample():
    session = build_session(COST_ONLY)
    judge_source(session)
    assert count_calls(session) == 12


def test_number_that_is_correct_by_chance_does_not_end_the_search():
    def weigh(w, x):
        return w @ x

    def draw_probes(draw):
        # With flat vectors the function below returns w[0] * x[0], which is correct on the
        # first fixed probe.
        sample = draw.seed - FIXED_SEED
        w = draw.normal(3) * [1, sample, sample]
        return [{"w": w, "x": draw.normal(3)}, {"w": draw.normal(4), "x": draw.normal(4)}]

    source = "def weigh(w, x):\n    return np.sum(w[0] * x[0])"
    marks = judge_source(source, build_assignment(weigh, draw_probes)).marks
    assert list_statuses(marks) == ["pass"]


@pytest.mark.parametrize("line", ["raise NotImplementedError", "import absent", "return 0"])
def test_failure_that_no_convention_changes_ends_the_search(line):
    session = build_session(("    cut =", f"    {line}\n    cut ="))
    judge_source(session)
    assert count_calls(session) <= 11


def test_termination_ends_the_search():
    session = build_session(get_termination_code=lambda request: "exited")
    assert list_statuses(judge_source(session, EX4).marks) == ["error"] * 5
    assert count_calls(session) == 2


def test_function_that_always_raises_has_a_bounded_search():
    session = build_session(("a3 - Y", "a3 - Y.T"))
    assert judge_source(session, EX4).marks[0].status == "error"
    assert count_calls(session) <= 150
    assert count_calls(session, 5000) <= 6


def test_wrong_values_cost_few_large_calls():
    session = build_session(UNKNOWN_MISTAKE, LABELS_FROM_1)
    assert judge_source(session, EX4).marks[0].status == "fail"
    assert count_calls(session) <= 150
    assert count_calls(session, 5000) <= 2


def test_known_mistake_identifies_the_convention():
    session = build_session(*BY_COLUMNS, LABELS_FROM_1, ("sigmoid(z3)", "sigmoid(sigmoid(z3))"))
    assert judge_source(session).marks[0].binding.is_confirmed
    report = grade_source(session)
    assert list_codes(report) == ["sigmoid-twice"]
    assert "weights column by column, labels from 1" in report.conventions[0]


def test_penalty_that_divides_by_lambda_is_searched_on_the_second_probe():
    division = ("lambda_ / (2 * m) * squares", "float(squares) / (2 * m / lambda_)")
    marks = judge_source(build_session(division, *BY_COLUMNS, LABELS_FROM_1)).marks
    assert list_statuses(marks) == ["error", "pass", "pass", "error", "pass"]


def test_error_is_that_of_the_convention_that_ran_furthest():
    source = edit_source(LOOPS, ("J = J / m", "J = J / n"), ("y[t] - 1", "y[t, 0] - 1"))
    [finding] = grade_source(source).findings
    assert (finding.code, finding.source) == ("undefined-name", "J = J / n")


HARDCODED_SIZES = {
    "layers": [COURSE_LAYER_SIZES, *BY_COLUMNS, LABELS_FROM_1],
    "layers after a line that needs a column of labels": [
        ("Y = np.eye(num_labels)[y]", "Y = np.eye(num_labels)[y[:, 0] - 1]"),
        ("sigmoid(z2)]", "sigmoid(z2).reshape(m, 25)]"),
    ],
    "examples": [("m = X.shape[0]", "m = 5000"), *BY_COLUMNS],
    "size and bias column on one line": [
        ("np.column_stack([np.ones(m), X])", "X.reshape(5000, 401)")
    ],
    "guarded cost over a literal count": [
        ("np.log(a3)", "np.log(a3 + 1e-5)"),
        ("np.log(1 - a3)) / m", "np.log(1 - a3 + 1e-5)) / 5000"),
        COST_ONLY,
        *BY_COLUMNS[:2],
        LABELS_FROM_1,
    ],
}


@pytest.mark.parametrize("replacements", HARDCODED_SIZES.values(), ids=HARDCODED_SIZES)
def test_hardcoded_size_keeps_the_marks_of_the_cost(replacements):
    marks = judge_source(build_session(*replacements), EX4).marks
    assert list_statuses(marks)[:2] == ["pass", "pass"]
    assert {used.fallback.code for used in marks[0].used_fallbacks} == {"hardcoded-size"}


def judge_cumulative_sum(loop_header, callee):
    source = (
        f"def accumulate(x):\n    {loop_header}\n        x[i] += {callee}(x[i - 1])\n    return x"
    )
    assignment = build_assignment(lambda x: x.cumsum(), draw_vector_probe, name="accumulate")
    return judge_source(source, assignment).marks[0].status


def test_removed_api_outranks_wrong_values_under_a_less_likely_convention():
    # Given a row, the loop is skipped, and the function returns wrong values.
    assert judge_cumulative_sum("for i in range(1, len(x)):", "np.asscalar") == "error"
    assert judge_cumulative_sum("for i in range(1, len(x)):", "undefined") == "fail"


def test_wrong_values_outrank_a_removed_api_under_a_less_likely_convention():
    assert judge_cumulative_sum("for i in range(1, x.ndim):", "np.asscalar") == "fail"


def test_convention_is_judged_on_the_base_probe_of_every_part():
    session = build_session(
        ("y, lambda_):", "y, lambda_, regularize=False):"),
        ("    m = ", "    lambda_ = lambda_ if regularize else 0\n    m = "),
    )
    assert grade_source(session).score == 100


def test_convention_that_returns_every_output_is_preferred():
    session = build_session(
        ("y, lambda_):", "y, lambda_, return_gradient=False):"),
        ("    d3 = ", "    if not return_gradient:\n        return J\n    d3 = "),
    )
    cost_convention, _ = grade_source(session).conventions
    assert "labels from 0, return_gradient=True, assumed" in cost_convention


@pytest.mark.parametrize("order", [[], BY_COLUMNS[:2]], ids=["rows", "columns"])
def test_function_that_assumes_the_order_of_the_digits_keeps_its_marks(order):
    sorted_labels = (ONE_HOT, "np.eye(num_labels)[np.arange(m) * num_labels // m - 1]")
    marks = judge_source(build_session(sorted_labels, COST_ONLY, *order), EX4).marks
    assert list_statuses(marks)[:2] == ["pass", "pass"]


# With plain arrays `*` multiplies element by element, so that this runs and returns a vector.
MATRIX_PRODUCT_COST = [
    (
        "np.sum(-Y * np.log(a3) - (1 - Y) * np.log(1 - a3))",
        "sum(-t * np.log(h).T - (1 - t) * np.log(1 - h).T for t, h in zip(Y, a3))",
    ),
    ("    d3 =", "    return J\n    d3 ="),
]


def test_rare_convention_is_tried_although_a_common_one_runs():
    marks = judge_source(build_session(*MATRIX_PRODUCT_COST)).marks
    assert list_statuses(marks)[:2] == ["pass", "pass"]


def test_known_mistake_identifies_a_rare_convention():
    report = grade_source(build_session(*MATRIX_PRODUCT_COST, ("a3)) / m", "a3))")))
    assert list_codes(report)[0] == "cost-scale"


def test_full_size_fallback_is_not_searched_if_the_digits_fail_in_the_same_way():
    session = build_session(("[y]", "[y.reshape(m)]"), ("a3 - Y", "a3 - y_true"))
    judge_source(session, EX4)
    assert count_calls(session, 5000) <= 2


def test_convention_that_runs_out_of_memory_at_two_sizes_ends_the_search():
    def get_termination_code(request):
        is_course_network = 400 in request.arguments[1:2]
        return "out-of-memory" if is_course_network and request.memory_share < 1 else None

    session = build_session(("a3 - Y", "a3 - y_true"), get_termination_code=get_termination_code)
    judge_source(session, EX4)
    reduced = [request for request in session.requests if request.memory_share < 1]
    assert sum(request.memory_share > 0 for request in reduced) <= 2


@pytest.mark.parametrize("min_share", [0.1, 1])
def test_function_that_needs_more_memory_than_the_search_gives_keeps_its_marks(min_share):
    def get_termination_code(request):
        return "out-of-memory" if request.memory_share < min_share else None

    replacements = COURSE_LAYER_SIZES, LABELS_FROM_1
    session = build_session(*replacements, get_termination_code=get_termination_code)
    assert list_statuses(judge_source(session, EX4).marks) == ["pass"] * 5


def test_wrong_function_is_bound_to_the_convention_with_the_closest_values():
    marks = judge_source(build_session(*BY_COLUMNS, UNKNOWN_MISTAKE)).marks
    convention = marks[0].binding.function.convention
    assert "weights column by column, labels from 0" in convention.describe()


def test_wrong_guess_of_the_parameter_roles_does_not_mislead_the_search():
    session = build_session(
        ("(input_layer_size + 1)", "input_layer_size"),
        ("input_layer_size + 1", "input_layer_size"),
        ("np.column_stack([np.ones(m), X])", "X"),
        ("input_layer_size", "p"),
        ("hidden_layer_size", "q"),
        ("num_labels", "r"),
    )
    assert list_statuses(judge_source(session).marks) == ["pass"] * 5
