"""Making a failing call of a Python submission under pdb."""

import linecache
import pdb
from types import FrameType, TracebackType

from grader.learn.debug.failing_call import FailingCall, describe_value
from grader.load.program import Signature
from grader.load.python.live import LiveProgram
from grader.load.python.submission import Submission
from grader.location import SourceLocation
from grader.render import wording
from grader.worker.serve import build_arguments, call_program

COMMANDS = "p EXPRESSION prints, n runs one line, c continues, q quits."


def debug_python_call(call: FailingCall, program: Submission | LiveProgram) -> None:
    """Make `call` in this process. Stop at its breakpoint, and where it raises an exception."""
    filenames = {key: program.get_code_filename(*key) for key in program.sources}
    for key, filename in filenames.items():
        if not linecache.getlines(filename):  # pdb reads the source from this cache
            lines = [f"{line}\n" for line in program.sources[key].split("\n")]
            linecache.cache[filename] = len(program.sources[key]), None, lines, filename

    debugger = _create_debugger({*filenames.values()})
    location, error = call.breakpoint, call.result.error
    # In a loop, the line that raises may first run many times without raising.
    if not (error and error.frames and error.frames[-1][:3] == location[:3]):
        _set_breakpoint(debugger, filenames[location.file, location.cell], location, call.signature)

    def call_function() -> None:
        debugger.set_continue()
        result = call_program(program, call.request, build_arguments(call.request, 0))
        print(wording.escape_control_characters(f"It returned {describe_value(result)}."))

    try:
        debugger.runcall(call_function)
    except Exception as exception:
        print(wording.escape_control_characters(f"{type(exception).__name__}: {exception}"))
        if traceback := _trim_traceback(exception.__traceback__, {*filenames.values()}):
            debugger.reset()
            debugger.interaction(None, traceback)
    finally:
        debugger.clear_all_breaks()  # they would outlive this debugger in a notebook


def _create_debugger(filenames: set[str]) -> pdb.Pdb:
    """Return a debugger that steps through the code of `filenames` only."""

    # Defined here, since a notebook's kernel replaces `pdb.Pdb` with IPython's class.
    class SubmissionDebugger(pdb.Pdb):
        def stop_here(self, frame: FrameType) -> bool:
            return frame.f_code.co_filename in filenames and super().stop_here(frame)

    return SubmissionDebugger()


def _set_breakpoint(
    debugger: pdb.Pdb, filename: str, location: SourceLocation, signature: Signature
) -> None:
    line, function_name = location.line or 1, None
    if location[:3] == signature.location[:3]:
        # pdb identifies a function by the line of its first decorator, and stops in its body.
        function_name = signature.name.rpartition(".")[2]
        while linecache.getline(filename, line - 1).lstrip().startswith("@"):
            line -= 1
    debugger.set_break(filename, line, funcname=function_name)


def _trim_traceback(traceback: TracebackType | None, filenames: set[str]) -> TracebackType | None:
    """Return `traceback` with only the frames of the files `filenames`."""
    entries, trimmed = [], None
    while traceback:
        if traceback.tb_frame.f_code.co_filename in filenames:
            entries.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(entries):
        trimmed = TracebackType(trimmed, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return trimmed
