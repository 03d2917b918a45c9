"""Grading a changed solution of one of the benchmarks' assignments."""

from support import REPOSITORY, write_variant


def grade_benchmark_variant(grade, tmp_path, solution, *changes):
    """Return the findings. `solution` is a path such as "lstm/solution.py"."""
    original = REPOSITORY / "benchmarks" / "assignments" / "tuning" / solution
    path = write_variant(tmp_path, *changes, original=original)
    return grade(path, assignment=str(original.with_name("assignment.py")))["findings"]
