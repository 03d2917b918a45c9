"""Making a failing call of an Octave submission under Octave's debugger."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.io import savemat

from grader.learn.debug.failing_call import FailingCall
from grader.load.octave.installation import find_octave
from grader.load.octave.interpreter import CellArray, convert_value
from grader.load.octave.library import MATLAB_SOURCE
from grader.load.octave.parsing import parse_source

COMMANDS = "An expression prints, dbstep runs one line, dbcont continues, exit quits."
SCRIPT = Path(__file__).with_name("debug_call.m")
# `debug_on_error` has an effect only in an interactive session.
OCTAVE_OPTIONS = ("--interactive", "--quiet", "--norc", "--no-history")


def debug_octave_call(
    call: FailingCall, root: Path, files: Sequence[Path], handouts: Mapping[str, str]
) -> None:
    """Run Octave on this terminal. `files` are those that the submission needs, under `root`."""
    octave, request, location = find_octave(), call.request, call.breakpoint
    with tempfile.TemporaryDirectory() as directory:
        _write_provided_functions(Path(directory), handouts)
        # Names and paths travel as data, so that Octave parses none of them as code.
        variables = {
            "name": request.function_name,
            "file": str(root / call.signature.location.file),
            "directories": list(dict.fromkeys(str(file.parent) for file in files)),
            "provided_directory": directory,
            "inputs": CellArray(request.arguments),
            "globals": request.injected_globals,
            "breakpoint_file": str(root / location.file),
            "breakpoint_line": location.line,
        }
        data_file = Path(directory, "call.mat")
        savemat(data_file, _convert_for_savemat(variables))
        environment = os.environ | octave.environment | {"GRADER_CALL": str(data_file)}
        command = [octave.executable, *OCTAVE_OPTIONS, str(SCRIPT)]
        subprocess.run(command, env=environment, cwd=files[0].parent, check=False)


def _write_provided_functions(directory: Path, handouts: Mapping[str, str]) -> None:
    """Write the MATLAB functions and the handouts that grading provides, each in its own file."""
    definitions = parse_source("<matlab>", MATLAB_SOURCE).definitions
    sources = {f"{definition.name}.m": definition.code for definition in definitions}
    for name, source in {**sources, **handouts}.items():
        if name.endswith(".m") and "/" not in name:
            (directory / name).write_text(source, encoding="utf-8")


def _convert_for_savemat(value: object) -> object:
    """SciPy saves a dict as a struct, and an array of objects as a cell array."""
    match convert_value(value):
        case Mapping() as fields:
            return {str(key): _convert_for_savemat(item) for key, item in fields.items()}
        case CellArray() as items:
            return np.fromiter(map(_convert_for_savemat, items), object, len(items))
        case other:
            return other
