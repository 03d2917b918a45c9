"""`grader train`, through the command."""

import re
import shutil
from functools import cache

import pytest
from playwright.sync_api import sync_playwright
from support import (
    CORRECT_SUBMISSION,
    SUBMISSIONS,
    needs_chromium,
    needs_octave,
    run_grader,
    write_variant,
)

FIRST_STATEMENT = "    cut = hidden"


def parse_accuracy(result):
    return float(re.search(r"Accuracy: ([\d.]+)%", result.stdout)[1])


def unwrap_stdout(result):
    return " ".join(result.stdout.split())


@pytest.fixture(scope="module")
def training_run(tmp_path_factory):
    """The completed process of one full training run, and the path of its page."""
    directory = tmp_path_factory.mktemp("trained")
    page = directory / "pages" / "training.html"
    return run_grader("train", write_variant(directory, name="a&amp;b.py"), "--output", page), page


def test_correct_submission_reaches_the_course_accuracy(training_run):
    result, _ = training_run
    assert (result.returncode, result.stderr) == (0, "")
    assert parse_accuracy(result) >= 95
    assert "after 50 iterations" in unwrap_stdout(result)


@needs_chromium
def test_page_shows_curves_hidden_units_and_misclassified_digits(training_run):
    result, path = training_run
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 380, "height": 800})
        page.goto(path.as_uri())
        assert page.inner_text("h1").endswith("a&amp;b.py")
        assert page.inner_text(".score") == f"{parse_accuracy(result)}%"
        assert (
            page.eval_on_selector_all("polyline", "lines => lines.map(line => line.points.length)")
            == [51] * 2
        )
        get_widths_script = "images => images.map(image => image.naturalWidth)"
        assert page.eval_on_selector_all(".units img", get_widths_script) == [20] * 25
        assert page.eval_on_selector_all(".misclassified img", get_widths_script) == [20] * 20
        pairs = re.findall(r"(\d) read as (\d)", page.inner_text(".misclassified"))
        assert len(pairs) == 20
        assert all(label != prediction for label, prediction in pairs)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


@cache
def measure_cost_range(*arguments):
    """Return the initial cost and the cost after two iterations, as printed."""
    result = run_grader("train", *arguments, "--seed", 3, "--iterations", 2)
    return re.search(r"from [\d.]+ to [\d.]+", unwrap_stdout(result))[0]


@pytest.mark.parametrize(
    "arguments",
    [
        [SUBMISSIONS / "split_functions.py"],
        [SUBMISSIONS / "deep" / "vectorised.py", "--assignment", "deep"],
        pytest.param([SUBMISSIONS / "octave"], marks=needs_octave),
    ],
)
def test_training_is_independent_of_the_convention(arguments):
    assert measure_cost_range(*arguments) == measure_cost_range(CORRECT_SUBMISSION)


def test_training_uses_the_regularized_one_of_two_costs(tmp_path):
    path = write_variant(tmp_path, ("return J, ", "return cost, J, "))
    assert measure_cost_range(path) == measure_cost_range(CORRECT_SUBMISSION)


def test_wrong_gradient_is_reported_before_the_training_result(tmp_path):
    path = write_variant(tmp_path, ("d3 = a3 - Y", "d3 = Y - a3"))
    page = tmp_path / "page.html"
    result = run_grader("train", path, "--output", page)
    assert result.returncode == 1
    assert result.stdout.startswith("Your gradient is wrong.")
    assert "No step along your gradient lowered your cost." in unwrap_stdout(result)
    assert parse_accuracy(result) < 30
    text = page.read_text(encoding="utf-8")
    assert text.index("Your gradient is wrong.") < text.index("<h1>")


def test_missing_penalty_is_ignored_if_lambda_is_zero(tmp_path):
    path = write_variant(tmp_path, ("J = cost + lambda_ / (2 * m) * squares", "J = cost"))
    assert run_grader("train", path, "--iterations", 1, "--lambda", 0).returncode == 0
    assert run_grader("train", path, "--iterations", 1).stdout.startswith("Your cost is wrong.")


def test_sandbox_violation_aborts_training_and_reports_the_progress(tmp_path):
    failing_code = (
        "    if lambda_ == 7 and np.abs(nn_params).max() > 0.3:\n"
        f"        open({str(tmp_path / 'forbidden')!r}, 'w')\n"
    )
    result = run_grader(
        "train",
        write_variant(tmp_path, (FIRST_STATEMENT, failing_code + FIRST_STATEMENT)),
        "--lambda",
        7,
    )
    assert result.returncode == 1
    assert "It stopped early. submission.py, line 17" in unwrap_stdout(result)
    assert not (tmp_path / "forbidden").exists()


def test_starter_file_cannot_be_trained(tmp_path):
    run_grader("init", tmp_path)
    result = run_grader("train", tmp_path)
    assert result.returncode == 1
    assert "needs both a cost and a gradient" in result.stdout


def test_output_cannot_overwrite_the_submission(tmp_path):
    path = write_variant(tmp_path)
    assert run_grader("train", path, "--output", path).returncode == 2
    assert path.read_text() == CORRECT_SUBMISSION.read_text()
