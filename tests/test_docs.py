"""The manual's examples run, its links resolve, and it lists the product's finding codes."""

import ast
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import CORRECT_SUBMISSION, REPOSITORY, SUBMISSIONS, run_grader

from grader import Draw, errors
from grader.assignments import BUILT_IN_ASSIGNMENTS
from grader.assignments.lookup import load_assignment
from grader.worker.protocol import WORKER_CODES

PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    "fixtures/README.md",
    *sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md")),
]
# The calls that take a finding code, and the index of that argument.
CODE_ARGUMENT_INDICES = {
    "Defect": 0,
    "Finding": 0,
    "ErrorInfo": 0,
    "LimitViolation": 0,
    "Mistake": 0,
    "Pattern": 0,
    "Variation": 0,
    "build_finding": 0,
}
FINDING_CODE_PATTERN = r"[a-z]+(?:-[a-z]+)*"


def read_file(name):
    return (REPOSITORY / name).read_text(encoding="utf-8")


def list_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read_file(page), re.DOTALL)


def list_grader_commands(page):
    """Return the arguments of each `grader` command in the shell blocks of `page`."""
    lines = "".join(list_code_blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("grader ")]


def run_python(program):
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=REPOSITORY)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_first_readme_command_grades_a_correct_submission():
    command = list_code_blocks("README.md", "sh")[0]
    _, arguments = command.split(" && .venv/bin/grader ")
    result = run_grader(*arguments.split(), cwd=REPOSITORY)
    assert result.returncode == 0, result.stderr
    assert "5,000 digits" in result.stdout


def test_second_readme_command_ends_in_the_test_command_of_ci():
    command = list_code_blocks("README.md", "sh")[1]
    assert command.strip().split(" && ")[-1] == read_file(".ci/run").splitlines()[-1]


def test_readme_report_is_the_output_of_its_command():
    (expected,) = list_code_blocks("README.md", "text")
    (arguments,) = list_grader_commands("README.md")
    assert run_grader(*arguments, cwd=REPOSITORY).stdout.startswith(expected)


@pytest.mark.parametrize(
    "arguments",
    [*list_grader_commands("docs/grading.md"), *list_grader_commands("docs/assignments.md")],
    ids=" ".join,
)
def test_grading_command_exits_with_status_0(arguments):
    assert run_grader(*arguments, cwd=REPOSITORY).returncode == 0


def test_python_example_prints_the_values_in_its_comment():
    (program,) = list_code_blocks("docs/grading.md", "python")
    assert run_python(program) == program.rpartition("# ")[2]


def test_learner_commands_succeed_in_order(tmp_path):
    init_arguments, *other_commands = list_grader_commands("docs/learners.md")
    assert run_grader(*init_arguments, cwd=tmp_path).returncode == 0
    shutil.copy(CORRECT_SUBMISSION, tmp_path / "submission.py")
    for arguments in other_commands:
        single_run_arguments = [argument for argument in arguments if argument != "--watch"]
        if arguments[0] == "train":
            single_run_arguments += ["--iterations", 1]
        assert run_grader(*single_run_arguments, cwd=tmp_path).returncode == 0, arguments
    assert (tmp_path / "training.html").is_file()


@pytest.mark.parametrize(
    "program", list_code_blocks("docs/learners.md", "python"), ids=["check", "Grader"]
)
def test_notebook_example_prints_a_report(program):
    assert "30/30" in run_python(CORRECT_SUBMISSION.read_text(encoding="utf-8") + program)


def test_instructor_commands_succeed_in_order(tmp_path):
    shutil.make_archive(tmp_path / "submissions", "zip", SUBMISSIONS / "wrong")
    sheet = "Student,ID,Section,ex4 (1)\nPoints Possible,,,100\nbias_penalised,7,A,\n"
    (tmp_path / "exported.csv").write_text(sheet, encoding="utf-8")
    for arguments in list_grader_commands("docs/instructors.md"):
        if "--scheduler" not in arguments:
            assert run_grader(*arguments, cwd=tmp_path).returncode == 0, arguments
    gradebook = (tmp_path / "results/gradebook.csv").read_text(encoding="utf-8")
    assert "bias_penalised,7,A,85" in gradebook


def collect_assignment_codes(name):
    """Return the codes of the mistakes and fallback probes of the built-in assignment `name`."""
    assignment = load_assignment(name).assignment
    mistakes = [
        *(*function.mistakes, function.timeout_mistake) for function in assignment.functions
    ]
    probes = [*part.draw_probes(Draw(0)) for part in assignment.parts]
    fallbacks = [link.fallback for probe in probes for link in probe.iter_fallback_chain()]
    return {source.code for source in [*mistakes, *fallbacks] if source and source.code}


def collect_general_codes():
    """Return the worker's codes, and the literal codes in the source of the other stages."""
    nodes = []
    for file in REPOSITORY.glob("grader/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Call(ast.Name(name), arguments) if name in CODE_ARGUMENT_INDICES:
                    nodes += arguments[CODE_ARGUMENT_INDICES[name] :][:1]
                # The diagnosis and the sandbox also pass a failure on as a (code, message) pair.
                case ast.Tuple([code, _]) if file.stem in ("wrong_values", "process"):
                    nodes.append(code)
    literals = [node.value for node in nodes if isinstance(node, ast.Constant)]
    error_codes = (errors.GraderError.code, errors.NothingToGradeError.code)
    return {
        *WORKER_CODES,
        *error_codes,
        *(literal for literal in literals if isinstance(literal, str) and literal),
    }


def collect_documented_codes(text):
    """Return the codes of the table rows in `text` that have all three explanations."""
    return set(re.findall(rf"(?m)^\| `({FINDING_CODE_PATTERN})` (?:\| [^|]+ ){{3}}\|$", text))


def test_findings_page_has_exactly_the_codes_of_the_product():
    assignment_codes = {*collect_assignment_codes(name) for name in BUILT_IN_ASSIGNMENTS}
    documented_codes = collect_documented_codes(read_file("docs/findings.md"))
    assert documented_codes == assignment_codes | collect_general_codes()


@pytest.mark.parametrize("name", BUILT_IN_ASSIGNMENTS)
def test_findings_page_explains_each_mistake_in_the_section_of_its_assignment(name):
    sections = read_file("docs/findings.md").split("\n## ")
    relevant_sections = [
        section
        for section in sections
        if not section.startswith("Mistakes in ") or name in section.splitlines()[0].split()
    ]
    assert collect_assignment_codes(name) <= collect_documented_codes("".join(relevant_sections))


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", PAGES)
def test_relative_links_resolve(name):
    page = REPOSITORY / name
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", read_file(name)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in list_anchors(target), path
