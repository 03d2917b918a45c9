"""Running the `grader` command in a pseudo-terminal of 80 columns and 24 rows."""

import os
import select
import subprocess
from contextlib import contextmanager
lazy import termios

from support import COMMAND, COMMAND_TIMEOUT_SECONDS

CLEAR_SCREEN = "\x1b[H\x1b[2J"


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._unread = descriptor, b""

    def read_screen(self, marker):
        """Wait for `marker`, and return the output since the screen was last cleared."""
        while marker.encode() not in self._unread:
            is_readable = select.select([self._descriptor], [], [], COMMAND_TIMEOUT_SECONDS)[0]
            assert is_readable, f"{marker!r} is not in {self._unread!r}"
            self._unread += os.read(self._descriptor, 2**16)
        output, _, self._unread = self._unread.partition(marker.encode())
        return output.decode().rpartition(CLEAR_SCREEN)[2] + marker


@contextmanager
def start_in_terminal(*arguments, cwd):
    controller, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=device, stderr=device, cwd=cwd, env=environment
    ) as process:
        os.close(device)
        try:
            yield Terminal(controller)
        finally:
            process.terminate()
            os.close(controller)
