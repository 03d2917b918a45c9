"""Export the bundle with which students check themselves; see `grader.spec.bundle`."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from grader.assignments import BUILT_IN_ASSIGNMENTS
from grader.assignments.lookup import load_assignment, load_built_in
from grader.errors import GraderError
from grader.export.archives import build_zip
from grader.new_files import write_new_files
from grader.sandbox import wire
from grader.spec import Assignment, Draw, Function, Part, Probe, bundle
from grader.spec.helpers import record_helper_calls
from grader.spec.layer import LayerAdapter, Stage, is_sendable, simplify_default
from grader.spec.positional import PositionalAdapter

PART_FIELDS = ("id", "title", "points", "builds_on")


def export_student_bundle(assignment_name: str, output_path: Path) -> str:
    """Write the bundle to `output_path`, and return instructions for the user."""
    if output_path.suffix.lower() == ".py":
        raise GraderError(f"--output {output_path} must not end in .py: a bundle is a zip file.")
    assignment, source_files = load_assignment(assignment_name)
    if not source_files:
        raise GraderError(
            f"Give your own file with --assignment. Students already have {assignment_name}."
        )
    visible = assignment.without_hidden_parts
    manifest = _build_derived_manifest(visible) or _build_manifest(visible)
    try:
        files = {bundle.MANIFEST_NAME: wire.encode_to_bytes(manifest)}
    except wire.MessageTooLargeError as error:
        raise GraderError(f"The probes are too large for a bundle: {error}.") from error
    write_new_files({output_path: build_zip(files)})
    contents = "their probes and expected outputs, and the references' docstrings"
    if "built_in" in manifest:
        contents = f"your changes to the assignment {manifest['built_in']}"
    return (
        f"Wrote {output_path}, with {len(visible.parts)} of {len(assignment.parts)} parts."
        f" It has {contents}.\n"
        f"Students start with: grader init --assignment {output_path.name}"
    )


def _build_derived_manifest(assignment: Assignment) -> bundle.Record | None:
    """Refer to a built-in assignment, if it has the function and the probes of every part."""

    def get_key(part: Part) -> object:
        return part.function, part.probes, part.outputs

    for name in BUILT_IN_ASSIGNMENTS:
        base = load_built_in(name)
        keys = list(map(get_key, base.parts))
        if all(get_key(part) in keys for part in assignment.parts):
            options = _describe_options(assignment)
            if assignment.starters == base.starters:
                del options["starters"]
            parts = [
                (keys.index(get_key(part)), _select_fields(part, *PART_FIELDS))
                for part in assignment.parts
            ]
            version = bundle.FORMAT_VERSION
            return {"version": version, "built_in": name, "options": options, "parts": parts}
    return None


def _describe_options(assignment: Assignment) -> bundle.Record:
    return _select_fields(assignment, "name", "strict", "independent_parts") | {
        "handouts": dict(assignment.handouts),
        "starters": assignment.read_starters(),
    }


def _build_manifest(assignment: Assignment) -> bundle.Record:
    functions = assignment.functions
    # Parts with the same `probes` share their calls, in a bundle too.
    groups = {
        function: {part.probes: part for part in assignment.get_parts(function)}
        for function in functions
    }
    return {
        "version": bundle.FORMAT_VERSION,
        "options": _describe_options(assignment),
        "functions": [
            _describe_function(function, functions)
            | {
                "probe_groups": [
                    _record_samples(assignment, part) for part in groups[function].values()
                ]
            }
            for function in functions
        ],
        "parts": [
            (
                functions.index(part.function),
                list(groups[part.function]).index(part.probes),
                _describe_part(part),
            )
            for part in assignment.parts
        ],
    }


def _describe_part(part: Part) -> bundle.Record:
    fields = _select_fields(part, *PART_FIELDS)
    if part.outputs != slice(None):
        expected = part.function.get_expected(part.draw_probes(Draw(0))[0])
        fields["outputs"] = part.select_outputs(expected)
    return fields


def _describe_function(function: Function, functions: list[Function]) -> bundle.Record:
    adapter, stages = function.adapter, function.stages
    has_aliases = isinstance(adapter, PositionalAdapter) and adapter.aliases
    if (
        type(adapter) not in (PositionalAdapter, LayerAdapter)
        or has_aliases
        or function.fit_variants
    ):
        raise GraderError(
            f"{function.name} is judged by code of its own, as in ex4, deep and squared-error,"
            " and a bundle holds no code. Use only the parts of one built-in assignment, with"
            " their own functions and probes."
        )
    return {
        "main": _describe_stage(stages.main),
        "layer": stages.constructor and _describe_stage(stages.constructor),
        "forward": functions.index(function.forward) if function.forward else None,
        "options": _select_fields(
            function, "outputs", "gradient_of", "cache", "mutable", "exact_shapes"
        ),
    }


def _describe_stage(stage: Stage) -> bundle.Record:
    parameters = stage.list_parameters()
    return {
        "name": stage.name.rpartition(".")[2],
        "docstring": stage.get_docstring(),
        "parameters": ["self"] * stage.is_method + [item.name for item in parameters],
        "defaults": {
            item.name: simplify_default(item.default)
            for item in parameters
            if item.default is not item.empty
        },
    }


def _record_samples(assignment: Assignment, part: Part) -> list[list[bundle.Record]]:
    """No submission has one of these seeds, so a bundle has no answer to a seeded probe."""
    seeds = range(bundle.FIXED_SAMPLE_COUNT + bundle.SEEDED_SAMPLE_COUNT)
    return [
        [_record_probe(assignment, part, probe) for probe in part.draw_probes(Draw(seed))]
        for seed in seeds
    ]


def _record_probe(assignment: Assignment, part: Part, probe: Probe) -> bundle.Record:
    if probe.fallback or probe.prerequisite:
        raise GraderError(f"A bundle cannot hold the fallback or prerequisite probes of {part.id}.")
    function = part.function
    results = function.stages.run_forward(probe.inputs) if function.forward else ()
    has_opaque_cache = not is_sendable(results)
    if has_opaque_cache:
        results = tuple(takewhile(lambda item: isinstance(item, np.ndarray), results))
    return {
        "inputs": dict(probe.inputs),
        "options": _select_fields(probe, "label", "tolerance", "is_reported", "note"),
        "expected": function.get_expected(probe),
        "forward_results": results,
        "has_opaque_cache": has_opaque_cache,
        "calls": assignment.independent_parts
        and record_helper_calls(assignment, function, probe.inputs),
    }


def _select_fields(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
