"""A session for functions in this process, as in a notebook."""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from grader.load.program import Program
from grader.sandbox import wire
from grader.sandbox.excerpt import OutputExcerpt
from grader.worker.protocol import CallReply, CallRequest, parse_call_replies, parse_load_reply
from grader.worker.serve import build_load_reply, handle_requests


class InProcessSession:
    """Implements `Session` with no sandbox and no timeout: the functions are the caller's own."""

    protections = None
    spent_seconds = 0.0

    def __init__(self, program: Program) -> None:
        self._program = program
        self.load_result = parse_load_reply(build_load_reply(self._program))
        self._output = OutputExcerpt()
        self._requests: Sequence[CallRequest] = ()

    @property
    def printed(self) -> str:
        return str(self._output)

    def submit(self, requests: Sequence[CallRequest], timeout: float) -> None:
        self._requests = requests

    def collect(self) -> list[CallReply]:
        buffer = _ExcerptBuffer(self._output)
        stream = io.TextIOWrapper(buffer, "utf-8", "replace", write_through=True)
        start_seconds = time.thread_time()
        with redirect_stdout(stream), redirect_stderr(stream):
            # The round trip gives each call fresh arguments, exactly as a worker receives them.
            replies = handle_requests(self._program, wire.round_trip(self._requests))
        self.spent_seconds = time.thread_time() - start_seconds
        return parse_call_replies(replies, len(self._requests))

    def restart(self) -> None:
        self._output = OutputExcerpt()

    @contextmanager
    def isolate_calls(self) -> Iterator[None]:
        earlier_output, self._output = self._output, OutputExcerpt()
        yield
        self._output = earlier_output


class _ExcerptBuffer(io.BytesIO):
    def __init__(self, excerpt: OutputExcerpt) -> None:
        self._excerpt = excerpt

    def write(self, data: Any) -> int:
        self._excerpt.add(bytes(data))
        return len(data)
