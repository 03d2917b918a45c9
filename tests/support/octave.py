"""In-memory Octave submissions."""

import subprocess
from contextlib import contextmanager
from pathlib import PurePosixPath

import pytest

from grader.load.octave.installation import find_octave
from grader.load.octave.session import load_program
from grader.load.program import LoadRequest

LOAD_REQUEST = LoadRequest(
    ["nnCostFunction", "sigmoidGradient"],
    {"sigmoid.m": "function g = sigmoid(z)\n  g = 1 ./ (1 + exp(-z));\nend\n"},
    "X|m",
)


class InMemoryFiles:
    """A `SourceFiles` over a mapping from path to content. The first path is the submitted file."""

    def __init__(self, contents):
        self.contents = contents
        self.entry = next(iter(contents))
        self.read_paths = []

    def read(self, path):
        self.read_paths.append(path)
        content = self.contents.get(path)
        return content.encode() if isinstance(content, str) else content

    def list_siblings(self, path):
        directory = PurePosixPath(path).parent
        return [other for other in self.contents if PurePosixPath(other).parent == directory]

    def find_importers(self, path):
        stem = PurePosixPath(path).stem
        return [other for other, text in self.contents.items() if stem in str(text)]

    def find_by_name(self, file_name):
        return [path for path in self.contents if PurePosixPath(path).name == file_name]


@contextmanager
def open_loader(directory):
    """Yield a function that loads the `contents` of `InMemoryFiles` in an unconfined Octave."""
    scratch_directory = directory / "it's scratch é"  # needs quoting in Octave
    scratch_directory.mkdir()
    installation, processes = find_octave(), []

    def start_unconfined_program(command, **options):
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    def load_files(contents):
        files = InMemoryFiles(contents)
        return load_program(files.entry, files, LOAD_REQUEST, installation.executable)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch_directory)
        for name, value in installation.environment.items():
            patch.setenv(name, value)
        patch.setattr("grader.load.octave.interpreter.start_program", start_unconfined_program)
        yield load_files
    for process in processes:
        process.communicate()  # Octave exits at the end of its standard input


def format_function(name, expression):
    """Return three lines of source for a function without parameters that returns `expression`."""
    return f"function result = {name}()\n  result = {expression};\nend\n"
