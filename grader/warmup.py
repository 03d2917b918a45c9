"""A sample submission that a fork server runs once, before it starts the workers of a class.

The workers then inherit compiled regexes and specialized bytecode, and copy fewer pages on write.
"""

import numpy as np

from grader.assignments.conventions.roles import INJECTABLE_GLOBALS_PATTERN
from grader.load.program import LoadRequest
from grader.load.python import load_program
from grader.sandbox import wire
from grader.worker.protocol import CallRequest
from grader.worker.serve import build_load_reply, handle_requests

REPEAT_COUNT = 10  # enough for the interpreter to specialize a function
ENTRY = "warmup.py"
SOURCE = b"""
import numpy as np

SCALE = 2

def activate(z):
    return 1 / (1 + np.exp(-z))

def cost(weights, X):
    a = np.hstack([np.ones((X.shape[0], 1)), X])
    h = activate(a @ weights.reshape(2, -1).T)
    h[:, 1:] += np.eye(2)[0, 1:] ** SCALE
    return np.sum(np.log(h)) / len(X), np.concatenate([h.ravel(), h.ravel()])
"""


class _SampleSourceFiles:
    def read(self, path: str) -> bytes | None:
        return SOURCE if path == ENTRY else None

    def list_siblings(self, path: str) -> list[str]:
        return []

    def find_importers(self, path: str) -> list[str]:
        return []

    def find_by_name(self, file_name: str) -> list[str]:
        return []


def warm_up() -> None:
    np.unique(0)  # imports numpy.ma, as it does for many submissions
    load_request = LoadRequest(["cost"], {}, INJECTABLE_GLOBALS_PATTERN)
    program = load_program(ENTRY, _SampleSourceFiles(), load_request)
    # Six weights fit. Eight raise, as a call under a wrong convention does.
    requests = [
        CallRequest("cost", [np.ones(weight_count), np.ones((3, 2))], {})
        for weight_count in (6, 8) * REPEAT_COUNT
    ]
    replies = handle_requests(program, wire.round_trip(requests))
    wire.round_trip([build_load_reply(program), *replies])
