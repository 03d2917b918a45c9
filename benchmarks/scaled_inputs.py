"""Inputs of any size for `commands.py`: assignments with their bundles, and classes with sheets."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command

PART_COUNT, ROW_COUNT, STUDENT_COUNT = 4, 1000, 40  # at scale 1
WRONG_SUBMISSION_PERIOD, ADJUSTMENT_PERIOD = 5, 4

FUNCTION_SOURCE = """
def layer{index}(x, w):
    return np.tanh(x @ w + {index} / 100)
"""
ASSIGNMENT_SOURCE = """
from grader import Assignment, Function, Part

def draw_inputs(draw):
    return {{"x": draw.normal(({row_count}, 8)), "w": draw.normal((8, 3))}}

functions = [globals()[f"layer{{index}}"] for index in range({part_count})]
assignment = Assignment("layers{part_count}", [
    Part(f"p{{index}}", "Layer", 1, Function(function), draw_inputs, hidden=index % 2 == 1)
    for index, function in enumerate(functions)
])
"""
CANVAS_HEADER = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Homework (501)\n    Points Possible,,,,,10.00"
)
MOODLE_HEADER = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Feedback comments"


def iter_commands(grader: Path, directory: Path, scale: int) -> Iterator[tuple[str, Command]]:
    """Yield labelled commands, which must run once each and in order, in an empty `directory`."""
    for label, part_count, row_count in (
        ("parts", scale * PART_COUNT, ROW_COUNT),
        ("rows", PART_COUNT, scale * ROW_COUNT),
    ):
        assignment, bundle = directory / f"{label}.py", directory / f"{label}.zip"
        solution = directory / f"solution_{label}.py"
        solution.write_text(write_assignment(assignment, part_count, row_count), encoding="utf-8")
        export: Command = [grader, "export", "student", "--output", bundle]
        yield f"export student, by {label}", [*export, "--assignment", assignment]
        yield f"run BUNDLE, by {label}", [grader, "run", solution, "--assignment", bundle]
        yield f"run hidden parts, by {label}", [grader, "run", solution, "--assignment", assignment]

    # A tiny assignment, so that grading does not hide the cost of the gradebook.
    source = write_assignment(assignment := directory / "tiny.py", 1, 3)
    for platform in ("Canvas", "Moodle"):
        options = write_class(directory / platform, platform, scale * STUDENT_COUNT, source)
        command = [grader, "batch", *options, "--assignment", assignment]
        yield f"batch for {platform}", command
        yield f"batch for {platform}, again", command


def write_assignment(path: Path, part_count: int, row_count: int) -> str:
    """Write an assignment in which every second part is hidden, and return a solution."""
    functions = (FUNCTION_SOURCE.format(index=index) for index in range(part_count))
    solution = "import numpy as np\n" + "".join(functions)
    text = solution + ASSIGNMENT_SOURCE.format(part_count=part_count, row_count=row_count)
    path.write_text(text, encoding="utf-8")
    return solution


def write_class(directory: Path, platform: str, student_count: int, solution: str) -> Command:
    """Write a download, a sheet and adjustments, and return the arguments of `grader batch`."""
    directory.mkdir()
    download = directory / "download.zip"
    sheet_rows = [CANVAS_HEADER if platform == "Canvas" else MOODLE_HEADER]
    adjustment_rows = ["student,score,comment"]
    with zipfile.ZipFile(download, "w") as archive:
        for index in range(student_count):
            name = "".join(chr(ord("a") + int(digit)) for digit in f"{index:05}")
            user_id, email = 10_000 + index, f"{name}@example.edu"
            if platform == "Canvas":
                file_name = f"{name}jane_{user_id}_{500_000 + index}_work.py"
                sheet_rows.append(f'"{name}, Jane",{user_id},{index},{email},A,')
            else:
                file_name = f"Jane {name}_{user_id}_assignsubmission_file/work.py"
                sheet_rows.append(f"Participant {user_id},Jane {name},{email},Submitted,,10.00,")
            is_wrong = index % WRONG_SUBMISSION_PERIOD == 0
            source = solution.replace("tanh", "sinh") if is_wrong else solution
            archive.writestr(file_name, f"{source}\nNUMBER = {index}\n")
            if index % ADJUSTMENT_PERIOD == 0:
                adjustment_rows.append(f"{email},0.5,Regraded on request.")
    arguments: list[str | Path] = [download, "--out", directory / "out"]
    for option, rows in (("gradebook", sheet_rows), ("adjustments", adjustment_rows)):
        (path := directory / f"{option}.csv").write_text("\n".join(rows), encoding="utf-8")
        arguments += [f"--{option}", path]
    return arguments
