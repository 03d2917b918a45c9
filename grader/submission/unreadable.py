"""Whether the learner's work may be in a file that cannot be graded, judging by file names.

Such files are usually harmless: the course's instructions, a write-up, an export of the notebook.
So the less the graded file looks like the work, the more of them count.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from string import digits

from grader.paths import SUFFIXES, simplify_name

_CODE_SUFFIXES = (
    *SUFFIXES,  # of a file that is damaged or too large
    *(".zip", ".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst"),
    *(".mlx", ".mlapp", ".p", ".asv", ".m~", ".py~", ".bak", ".orig", ".pyc", ".pyw"),
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".pptx", ".tex", ".txt", ".json"),
    *(".html", ".htm", ".mht", ".mhtml", ".webarchive", ".url", ".webloc", ".lnk"),
    *(".rmd", ".qmd", ".r", ".jl"),
    "",
)
# These patterns match the words of a path, in lower case and joined by spaces.
_PROJECT_FILE_PATTERN = (
    r"\b(?:readme|licen[cs]e|copying|requirements|constraints|makefile|dockerfile|pipfile|package"
    r"|token|data|datasets?|weights|results?|log|octave workspace|authors|contributors|changelog)\b"
)
_PROSE_PATTERN = (
    r"\b(?:handouts?|instructions?|companion|slides|lectures?|notes|report|write ?up)\b"
)
_DEMO_PATTERN = (
    r"\b(?:demo|example|sample|handout|lecture|tutorial|reference|instructor|teacher|ta)s?\b"
)
_DRAFT_PATTERN = r"\b(?:drafts?|old|backup|scratch)\b"


def can_contain_code(name: str) -> bool:
    """Return whether the file `name`, which is not graded, may contain the learner's code."""
    path = PurePosixPath(name)
    return path.suffix.lower() in _CODE_SUFFIXES and not _has_word(path.stem, _PROJECT_FILE_PATTERN)


def is_demo_name(name: str) -> bool:
    """Return whether the path `name` says that the file is not the learner's: "ta_demo.py"."""
    return _has_word(name, _DEMO_PATTERN)


def find_possible_work(
    unreadable_names: Iterable[str],
    graded_name: str,
    function_name: str,
    assignment_name: str,
    is_written: Sequence[bool],
) -> list[str]:
    """Return the `unreadable_names` that may be the work instead of `graded_name`.

    `is_written` says for each part of the function `function_name` whether the graded file has it.
    """
    if not any(is_written):
        return list(unreadable_names)
    graded = PurePosixPath(graded_name.lower())
    is_doubtful = is_demo_name(graded_name) or _has_word(graded_name, _DRAFT_PATTERN)

    def is_possible_work(name: str) -> bool:
        path = PurePosixPath(name.lower())
        if _get_stem(path) == _get_stem(graded):  # an export or a backup, but MATLAB runs a .mlx
            return path.suffix == ".mlx" and graded.suffix == ".m" and not all(is_written)
        if is_doubtful or simplify_name(function_name) in simplify_name(path.stem):
            return True
        if path.suffix == ".ipynb" and path.parent == graded.parent:
            return True
        if all(is_written) or path.parent not in graded.parents:
            return False
        # A course names its instructions after the exercises: ex3.pdf, ex4.pdf.
        is_exercise_name = path.stem.rstrip(digits) == assignment_name.lower().rstrip(digits)
        is_instructions = is_exercise_name and path.suffix in (".pdf", ".mlx")
        return not (is_instructions or _has_word(name, _PROSE_PATTERN))

    return list(filter(is_possible_work, unreadable_names))


def _has_word(name: str, pattern: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return bool(re.search(pattern, " ".join(words).lower()))


def _get_stem(path: PurePosixPath) -> str:
    """Return the name without any suffix: "ex4" for "ex4.ipynb.txt"."""
    return path.name.partition(".")[0]
