"""Digests of the inputs of a mark, which decide whether a stored result is still valid."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.arrays import Outputs, iter_leaves
from grader.spec import Assignment, Probe, ProbeSet
from grader.spec.errors import get_instructor_code
from grader.spec.file_reads import FileState, read_file_state
from grader.spec.probe import TOLERANCE

_MAX_ROUNDING_ERROR = 1e-9  # of outputs that are 0 in exact arithmetic

# The SHA-256 of each file by its path, or "" for a file that cannot be read.
type FileDigests = Mapping[str, str]


class OutputSummary(NamedTuple):
    """Two numbers that stand for all the expected outputs of a probe."""

    absolute_sum: float
    weighted_sum: float


def compute_fingerprint(files: Mapping[str, bytes], *values: object) -> str:
    """Return a SHA-256 digest of the names and contents of `files` and the repr of `values`."""
    sizes = [(name, len(content)) for name, content in files.items()]
    digest = hashlib.sha256(ascii([values, sizes]).encode())
    for content in files.values():
        digest.update(content)
    return digest.hexdigest()


def compute_file_digests(files: Iterable[Path]) -> FileDigests:
    return {str(file): _hash_file(file, read_file_state(file)) for file in files}


def find_changed_file(digests: FileDigests) -> str | None:
    """Return a path whose file no longer has its digest."""
    current_digests = compute_file_digests(map(Path, digests))
    return next((path for path in digests if current_digests[path] != digests[path]), None)


def compute_scheme_fingerprint(assignment: Assignment) -> str:
    """Return a digest of the marking scheme and the handouts, which is equal on every machine."""
    parts = [
        (part.id, part.title, part.points, part.outputs, part.builds_on, part.function.name)
        for part in assignment.parts
    ]
    hidden_ids = [part.id for part in assignment.parts if part.hidden]
    handouts = sorted(assignment.handouts.items())
    flags = assignment.strict, assignment.independent_parts
    return compute_fingerprint({}, assignment.name, flags, parts, hidden_ids, handouts)


def compute_probe_fingerprint(probe_set: ProbeSet) -> str:
    """Return a digest of the instructor's fixed probes, with the outputs that they expect.

    These decide the marks. So this covers the inputs that `ReadRecorder` does not see: environment
    variables, databases, other programs, and files that compiled code opens.
    """
    digest = hashlib.sha256()
    for probe, expected in _iter_instructor_probes(probe_set):
        for path, leaf in iter_leaves((probe.tolerance, probe.inputs, expected)):
            if isinstance(leaf, np.ndarray):
                digest.update(ascii((path, leaf.dtype, leaf.shape)).encode())
                digest.update(leaf.tobytes())
            else:
                digest.update(ascii((path, leaf)).encode())
    return digest.hexdigest()


def summarize_expected_outputs(probe_set: ProbeSet) -> list[OutputSummary]:
    """Unlike a digest, this can be compared with that of a machine that rounds differently."""
    summaries = []
    for _, expected in _iter_instructor_probes(probe_set):
        values = np.concatenate([np.ravel(array) for array in expected.values()]).real
        weights = np.cos(np.arange(values.size))  # so that the signs and the order count
        summaries.append(OutputSummary(float(np.abs(values).sum()), float(values @ weights)))
    return summaries


def do_summaries_agree(first: Sequence[OutputSummary], second: Sequence[OutputSummary]) -> bool:
    return len(first) == len(second) and all(
        np.allclose(one, other, rtol=0, atol=TOLERANCE * one.absolute_sum + _MAX_ROUNDING_ERROR)
        for one, other in zip(first, second, strict=True)
    )


def _iter_instructor_probes(probe_set: ProbeSet) -> Iterator[tuple[Probe, Outputs]]:
    """Yield the fixed probes of the parts that are not built in, with the expected outputs."""
    for part in probe_set.assignment.parts:
        if any(map(get_instructor_code, (part.probes, part.function.reference))):
            for probe in probe_set.get_probes(part):
                yield probe, part.function.get_expected(probe)


@lru_cache(2**16)
def _hash_file(file: Path, state: FileState) -> str:
    """`state` is part of the cache key, so that a file is read again only after a change."""
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""
