"""A temporary directory that is removed even if the process that owns it is killed."""

import contextlib
import os
import subprocess
import sys
import tempfile

from grader.sandbox import cleanup, interpreter


class ScratchDirectory:
    """Starts a process that runs `cleanup.main` when this one exits without calling `close`."""

    def __init__(self, prefix: str) -> None:
        self.path = os.path.realpath(tempfile.mkdtemp(prefix=prefix))
        argv = interpreter.build_command("grader.sandbox.cleanup", self.path)
        try:
            self._cleanup_process = spawn_detached_process(argv, self.path, subprocess.DEVNULL)
        except OSError:
            os.rmdir(self.path)
            raise

    def notify_cleanup_process(self, signed_pid: int) -> None:
        """Send one line of the protocol that `cleanup.main` describes."""
        assert self._cleanup_process.stdin
        with contextlib.suppress(OSError):  # If that process has died, `close` still cleans up.
            self._cleanup_process.stdin.write(b"%d\n" % signed_pid)

    def close(self) -> None:
        cleanup.remove_directory_with_retries(self.path)
        kill_and_wait(self._cleanup_process)


def spawn_detached_process(
    argv: list[str], home_directory: str, output: int
) -> subprocess.Popen[bytes]:
    """Start `argv` so that neither Ctrl-C nor a closed terminal reaches it."""
    creation_flags = 0
    if sys.platform == "win32":
        creation_flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        argv,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        cwd=os.path.dirname(home_directory),
        env=interpreter.build_environment(home_directory),
        start_new_session=True,
        creationflags=creation_flags,
    )


def kill_and_wait(process: subprocess.Popen[bytes]) -> None:
    with process:  # closes its pipes, and waits
        process.kill()
