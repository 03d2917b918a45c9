"""A worker's lifecycle on every platform: start-up, its channel to the judge, and exit."""

import contextlib
import importlib
import mmap
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from grader.sandbox import interpreter, numba_cache, semaphores, wire
from grader.sandbox.limits import OUT_OF_MEMORY_STATUS
from grader.sandbox.policy import Policy

type ServeFunction = Callable[[Channel], object]


class Channel:
    """The worker's end of the connection to the judge."""

    def __init__(self, read_descriptor: int, write_descriptor: int) -> None:
        self._reader = open(read_descriptor, "rb", buffering=0, closefd=False)  # noqa: SIM115
        self._write_descriptor = write_descriptor

    def receive(self) -> Any:
        """Return the judge's next message. Raise EOFError if the judge closed the connection."""
        return wire.decode(self._fill_buffer, wire.REQUEST, self._map_shared_array)

    def send(self, message: object) -> None:
        """Send `message`. On `wire.MessageTooLargeError` or TypeError, nothing has been written."""
        chunks = wire.encode(message, wire.REPLY)
        flush_output()
        for chunk in chunks:
            while chunk:
                byte_count = os.write(self._write_descriptor, chunk)
                chunk = chunk[byte_count:]

    def _fill_buffer(self, buffer: memoryview) -> None:
        while buffer:
            byte_count = self._read_into(buffer)
            if not byte_count:
                raise EOFError
            buffer = buffer[byte_count:]

    def _read_into(self, buffer: memoryview) -> int | None:
        return self._reader.readinto(buffer)

    def _map_shared_array(self) -> mmap.mmap:
        raise wire.DecodeError("this channel does not support shared arrays")


def load_serve_function(serve: str, preload: Sequence[str]) -> ServeFunction:
    """Import the modules in `preload`, then return the function that `serve` names."""
    for module_name in preload:
        importlib.import_module(module_name)
    return import_function(serve)


def import_function(qualified_name: str) -> Callable[..., object]:
    """Return the function that `qualified_name` ("module:function") names."""
    module_name, _, function_name = qualified_name.partition(":")
    function: Callable[..., object] = getattr(importlib.import_module(module_name), function_name)
    return function


def preload_and_block_imports(module_names: Sequence[str]) -> None:
    """Import `module_names`, then make every module of `grader` that is not loaded unimportable.

    This keeps the reference solution out of a worker even without file confinement. It also
    applies to our own `lazy import` statements, which raise ImportError at their first use.
    """
    _set_grader_importable(True)
    for module_name in module_names:
        importlib.import_module(module_name)
    _set_grader_importable(False)


def _set_grader_importable(is_importable: bool) -> None:
    """Restore or empty the `__path__` of each loaded package of `grader`."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "grader" and hasattr(module, "__path__") and module.__spec__:
            locations = module.__spec__.submodule_search_locations or []
            module.__path__ = list(locations) if is_importable else []


def redirect_stdin_to_devnull() -> None:
    with open(os.devnull, "rb") as devnull:
        os.dup2(devnull.fileno(), 0)


def reopen_standard_streams() -> None:
    """Replace the standard streams with line-buffered ones, so that a crash loses no full line."""
    for descriptor, name, mode in ((0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")):
        stream = open(  # noqa: SIM115
            descriptor,
            mode,
            buffering=1,
            encoding="utf-8",
            errors="backslashreplace",
            newline="\n",
            closefd=False,
        )
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def flush_output() -> None:
    """Flush stdout and stderr, either of which the learner's code may have closed."""
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(OSError, ValueError):
            if stream:
                stream.flush()


def enter_scratch_directory(scratch_directory: str, policy: Policy) -> None:
    """Make it the current, home and temporary directory, and apply `policy.environment`."""
    os.chdir(scratch_directory)
    home_variables = interpreter.build_home_variables(scratch_directory)
    os.environ.update({**home_variables, **numba_cache.ENVIRONMENT, **policy.environment})
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None  # It may have cached the fork server's directory.


def start_serving(serve: ServeFunction, channel: Channel, protections: Sequence[str]) -> None:
    """Report the start-up of a worker that is now confined, and call `serve`."""
    if "processes" in protections:
        semaphores.install_thread_semaphores()
    # No learner's code has run yet, so the judge can trust this message.
    channel.send((os.getpid(), os.getcwd(), protections))
    serve(channel)


def run_and_exit(function: Callable[[], object]) -> NoReturn:
    """Call `function`, then exit without running exit handlers or waiting for threads."""
    exit_process = os._exit  # The learner's code may replace the attribute.
    status = 1
    try:
        function()
        status = 0
    except EOFError:
        status = 0
    except MemoryError:
        status = OUT_OF_MEMORY_STATUS
    except SystemExit as error:
        status = error.code % 256 if isinstance(error.code, int) else int(bool(error.code))
    except BaseException as error:
        # No traceback: its frames are the grader's, and the learner reads this output.
        print(f"{type(error).__name__}: {error}", file=sys.__stderr__)
    finally:
        try:
            flush_output()
        finally:
            exit_process(status)
