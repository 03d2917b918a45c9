"""Limits the duration of one stage of the search for the wrong line."""

import time

# CPU time, so that the line does not depend on the load of the machine.
MAX_CPU_SECONDS = 10
# For code that waits, as for a GPU or a server.
MAX_WALL_SECONDS = 60


class Deadline:
    def __init__(self) -> None:
        self._cpu_time = time.process_time() + MAX_CPU_SECONDS
        self._wall_time = time.monotonic() + MAX_WALL_SECONDS

    @property
    def has_passed(self) -> bool:
        return time.process_time() > self._cpu_time or time.monotonic() > self._wall_time
