"""A student bundle: an assignment in which recorded results take the place of the references.

The file is a zip. Its manifest is in the wire format, which holds only plain values: the starters,
the functions' signatures, the visible parts, their probes and the expected outputs.
An assignment that is changed from a built-in one has its name and the changes instead.
"""

import hashlib
import inspect
import io
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from grader.arrays import Inputs
from grader.errors import GraderError
from grader.sandbox import wire
from grader.spec.assignment import Assignment, Part
from grader.spec.draw import Draw
from grader.spec.function import Function
from grader.spec.layer import Stages
from grader.spec.probe import Probe

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest"
# The diagnosis confirms a pattern on the first samples. The others stand in for every seed.
FIXED_SAMPLE_COUNT, SEEDED_SAMPLE_COUNT = 3, 4
MAX_UNPACKED_BYTES = 2 * wire.REQUEST.max_total_bytes

type Record = dict[str, Any]
type BuiltInLoader = Callable[[str], Assignment]


class UnrecordedInputsError(GraderError):
    """The reference was needed on inputs that are not in the bundle."""


def _compute_key(inputs: Inputs) -> bytes:
    return hashlib.sha256(wire.encode_to_bytes(dict(inputs))).digest()


class _RecordedStages(Stages):
    records: Mapping[bytes, Record]  # by the key of their inputs

    def call_reference(self, inputs: Inputs, reference: Callable[..., Any]) -> Any:
        return self.get_record(inputs)["expected"]

    def run_forward(self, inputs: Inputs) -> tuple[Any, ...]:
        # An object in place of a cache that cannot be sent, as the reference has.
        record = self.get_record(inputs)
        return (*record["forward_results"], *[object()] * record["has_opaque_cache"])

    def get_record(self, inputs: Inputs) -> Record:
        if record := self.records.get(_compute_key(inputs)):
            return record
        raise UnrecordedInputsError(
            f"A student bundle has the results of {self.main.name} for its own probes only."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _RecordedFunction(Function):
    records: Mapping[bytes, Record]
    is_recorded = True

    @cached_property
    def stages(self) -> Stages:
        stages = self._build_stages(_RecordedStages)
        stages.records = self.records
        return stages


def load_bundle(file: Path, load_built_in: BuiltInLoader) -> Assignment:
    """Return the assignment in `file`, which is the same object until the file changes."""
    try:
        return _parse_bundle(file.read_bytes(), load_built_in)
    except (
        *(zipfile.BadZipFile, zlib.error, wire.DecodeError, wire.MessageTooLargeError),
        *(EOFError, LookupError, TypeError, ValueError),
    ) as error:
        raise GraderError(
            f"{file} is not a bundle from `grader export student`, or it is damaged: {error}"
        ) from error


@lru_cache(4)
def _parse_bundle(content: bytes, load_built_in: BuiltInLoader) -> Assignment:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
    manifest = wire.decode_from_bytes(archive.read(MANIFEST_NAME))
    if manifest["version"] != FORMAT_VERSION:
        raise GraderError("The bundle is for another version of the grader. Ask for a new one.")
    if "built_in" in manifest:
        base = load_built_in(manifest["built_in"])
        parts = [replace(base.parts[index], **options) for index, options in manifest["parts"]]
        return replace(base, parts=parts, **manifest["options"])

    functions: list[Function] = []
    layers: dict[str, type] = {}
    for fields in manifest["functions"]:
        layer = fields["layer"]
        if layer and layer["name"] not in layers:
            members = {"__doc__": layer["docstring"], "__signature__": _build_signature(layer)}
            layers[layer["name"]] = type(layer["name"], (), members)
        records = [*sample for samples in fields["probe_groups"] for sample in samples]
        function = _RecordedFunction(
            _build_placeholder(fields["main"]),
            forward=None if fields["forward"] is None else functions[fields["forward"]],
            layer=layers[layer["name"]] if layer else None,
            records={_compute_key(record["inputs"]): record for record in records},
            **fields["options"],
        )
        functions.append(function)
    draws = [
        [partial(_draw_probes, samples) for samples in fields["probe_groups"]]
        for fields in manifest["functions"]
    ]
    parts = [
        Part(function=functions[index], probes=draws[index][group], **options)
        for index, group, options in manifest["parts"]
    ]
    return Assignment(parts=parts, **manifest["options"])


def _draw_probes(samples: Sequence[Sequence[Record]], draw: Draw) -> list[Probe]:
    index = draw.seed
    if index >= FIXED_SAMPLE_COUNT:
        index = FIXED_SAMPLE_COUNT + index % SEEDED_SAMPLE_COUNT
    return [Probe(record["inputs"], **record["options"]) for record in samples[index]]


def _build_signature(stage: Record) -> inspect.Signature:
    kind, defaults = inspect.Parameter.POSITIONAL_OR_KEYWORD, stage["defaults"]
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=defaults.get(name, inspect.Parameter.empty))
            for name in stage["parameters"]
        ]
    )


def _build_placeholder(stage: Record) -> Callable[..., Any]:
    """Return a function with the name, parameters and docstring of a reference."""

    def placeholder(*arguments: Any, **keywords: Any) -> Any:
        raise UnrecordedInputsError(f"A student bundle has no code for {stage['name']}.")

    placeholder.__name__, placeholder.__doc__ = stage["name"], stage["docstring"]
    placeholder.__signature__ = _build_signature(stage)  # type: ignore[attr-defined]
    return placeholder
