"""The resources and paths that a worker may use."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

MB = 2**20
_REQUIRED_PROTECTIONS = ("files", "network")


class Policy(NamedTuple):
    memory_mb: int = 2048  # in addition to the memory of the idle worker
    confine: bool = True  # False allows file and network access; resource limits still apply
    readable: tuple[str, ...] = ()  # trees to read and execute, besides the Python installation
    hidden: tuple[str, ...] = ()  # paths that are unreadable even inside a readable tree
    environment: Mapping[str, str] = frozendict()  # additional environment variables
    # The worker calls `start_program` and then `limit_program_memory`, before any learner's code.
    starts_program: bool = False
    imports: tuple[str, ...] = ()  # additional modules to preload; a fork server imports each once
    # Imported by a forked worker once it is confined, so that they are outside its memory limit.
    large_libraries: tuple[str, ...] = ()


def find_missing_protections(protections: Collection[str]) -> list[str]:
    """Return the protections that untrusted code requires and that are not in `protections`."""
    return [name for name in _REQUIRED_PROTECTIONS if name not in protections]
