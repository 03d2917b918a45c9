"""Load small Python programs from memory, in the test's own process."""

import json
import posixpath
import re
from textwrap import dedent

import pytest

from grader.load.program import LoadRequest
from grader.load.python import load_program

LOAD_REQUEST = LoadRequest(
    function_names=["computeLoss", "reluGradient"],
    handouts={"utils.py": "import numpy as np\n\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))"},
    injectable_globals_pattern="X|y|m|hidden|Theta1",
)

# Fragments of programs in which `f(3)` is expected to return 6.
DOUBLE = "def double(x): return 2 * x\n"
F_CALLS_DOUBLE = "def f(x): return double(x)\n"
F_READS_K = "def f(x): return k * x\n"


class MemoryFiles:
    """An implementation of `SourceFiles` over a dict from path to text or bytes."""

    def __init__(self, files):
        self.contents = {
            path: dedent(content).encode() if isinstance(content, str) else content
            for path, content in files.items()
        }

    def read(self, path):
        return self.contents.get(path)

    def list_siblings(self, path):
        directory = posixpath.dirname(path)
        return [sibling for sibling in self.contents if posixpath.dirname(sibling) == directory]

    def find_importers(self, path):
        stem = posixpath.basename(path).removesuffix(".py")
        pattern = rf"(?m)^(?:from|import) {re.escape(stem)}\b".encode()
        return [other for other, content in self.contents.items() if re.search(pattern, content)]

    def find_by_name(self, file_name):
        return [path for path in self.contents if posixpath.basename(path) == file_name]


def load_files(files, **request_fields):
    """Load the content of main.py, or a dict from path to content whose first key is the entry.

    `request_fields` override those of `LOAD_REQUEST`.
    """
    if not isinstance(files, dict):
        files = {"main.py": files}
    source_files = MemoryFiles(files)
    program = load_program(next(iter(files)), source_files, LOAD_REQUEST._replace(**request_fields))
    del source_files.contents  # as in the worker, files are available only during the load
    return program


def format_notebook(*sources, **fields):
    """Return a notebook's JSON. An empty string in `sources` produces a Markdown cell."""
    cells = [
        {"cell_type": "code", "id": "duplicate", "source": dedent(source).splitlines(keepends=True)}
        if source
        else {"cell_type": "markdown", "source": "def f(x): return 'prose'"}
        for source in sources
    ]
    return json.dumps({"nbformat": 4, "cells": cells, **fields})


def build_notebook(*sources):
    return {"work.ipynb": format_notebook(*sources)}


def call_f(files):
    """Load `files` and return `f(3)`."""
    return load_files(files).call("f", [3], {})


def describe_call_error(files, arguments=(3,)):
    """Load `files` and return the `ErrorInfo` of the exception that `f(*arguments)` raises."""
    program = load_files(files)
    with pytest.raises(BaseException) as exception_info:
        program.call("f", arguments, {})
    return program.describe_error(exception_info.value)


def assert_call_error(files, code, message_fragment, line):
    """Assert that `f(3)` fails with the finding `code`, at `line` in the innermost frame."""
    error_info = describe_call_error(files)
    assert (error_info.code, error_info.frames[-1].line) == (code, line), error_info
    assert message_fragment in error_info.message, error_info


def get_signature(files, name="f"):
    return {signature.name: signature for signature in load_files(files).functions}[name]
