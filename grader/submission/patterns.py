"""Searching the text of source files for definitions and imports."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from grader.paths import get_size_limit


def read_file(file: Path) -> bytes:
    return file.read_bytes() if file.stat().st_size <= get_size_limit(file) else b""


def has_match(file: Path, pattern: bytes) -> bool:
    # Without its zero bytes, ASCII text in UTF-16 matches too.
    return bool(re.search(pattern, read_file(file).replace(b"\0", b""), re.IGNORECASE))


def search_files(files: Iterable[Path], pattern: bytes) -> list[Path]:
    return [file for file in files if has_match(file, pattern)]


def is_imported(file: Path, importers: Iterable[Path]) -> bool:
    pattern = rb"(?:import|from) [\w., ]*?\b" + re.escape(os.fsencode(file.stem)) + rb"\b"
    return any(has_match(importer, pattern) for importer in importers if importer != file)


def build_definition_pattern(function_name: str) -> bytes:
    """Match a definition in Python or Octave."""
    return rb"(?:def +|function[^\n(]*?[ =])" + build_name_pattern(function_name) + rb" *\("


def build_name_pattern(function_name: str) -> bytes:
    """Match `function_name` with underscores anywhere."""
    letters = function_name.rpartition(".")[2].replace("_", "")
    return "_?".join(map(re.escape, letters)).encode()
