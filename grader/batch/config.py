"""The inputs of a batch that are the same for every student."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import grader
from grader.assignments.lookup import (
    FIXTURES_DIRECTORY_NAME,
    AssignmentFiles,
    collect_assignment_files,
    load_assignment,
)
from grader.batch.bundle import Bundle
from grader.batch.entries import MAX_BUNDLE_BYTES
from grader.batch.fingerprints import (
    FileDigests,
    OutputSummary,
    compute_file_digests,
    compute_fingerprint,
    compute_probe_fingerprint,
    compute_scheme_fingerprint,
    summarize_expected_outputs,
)
from grader.batch.roster import Roster
from grader.errors import GraderError
from grader.options import Options
from grader.paths import SUFFIXES
from grader.spec import Assignment, Draw, ProbeSet
from grader.spec.loading import list_data_files


class AssignmentSnapshot(NamedTuple):
    """The state of an assignment at the start of a run."""

    file_digests: FileDigests  # of its source files, then of its data files
    scheme_fingerprint: str
    probe_fingerprint: str
    output_summaries: Sequence[OutputSummary] = ()


class BatchConfig(NamedTuple):
    """It can be pickled, for another process or machine."""

    options: Options
    shared_files: Mapping[str, bytes]  # copied into each student's directory
    assignment_files: AssignmentFiles
    snapshot: AssignmentSnapshot
    version: str  # of the grader that started the batch
    unshared_names: Sequence[str] = ()  # of source files in the class directory that nobody owns

    def compute_fingerprint(self) -> str:
        """Return a digest of everything here that can change a mark, which excludes paths."""
        return compute_fingerprint({}, self.compute_input_digests())

    def compute_input_digests(self) -> dict[str, str]:
        """Return the components of the fingerprint, by their names in the summary."""
        assignment = Path(self.assignment_files.assignment).name or self.options.assignment
        options = self.options._replace(assignment=assignment, fixtures=None, root=None, hidden=())
        fixtures = {
            name: content
            for name, content in self.assignment_files.files.items()
            if name.startswith(FIXTURES_DIRECTORY_NAME)
        }
        snapshot = self.snapshot
        return {
            "the assignment": compute_fingerprint(
                {},
                list(snapshot.file_digests.values()),
                snapshot.scheme_fingerprint,
                snapshot.probe_fingerprint,
            ),
            "the fixtures": compute_fingerprint(fixtures),
            "the shared or ignored files": compute_fingerprint(
                self.shared_files, self.unshared_names
            ),
            "a grading option": compute_fingerprint({}, options),
            "the grader's version": self.version,
        }

    def relocate_options(self, directory: Path) -> Options:
        """Return the options for a copy of `assignment_files` in `directory`."""
        file_name = self.assignment_files.assignment
        return self.options._replace(
            assignment=directory / file_name if file_name else self.options.assignment,
            fixtures=directory / FIXTURES_DIRECTORY_NAME if self.options.fixtures else None,
        )


def take_snapshot(options: Options) -> tuple[Assignment, AssignmentSnapshot]:
    """Load and validate the assignment and the fixtures. Forked processes inherit their data."""
    assignment, source_files = load_assignment(options.assignment)
    probe_set = ProbeSet(assignment, partial(Draw, fixtures=options.fixtures), 0)
    probe_set.draw_all()
    probe_fingerprint = compute_probe_fingerprint(probe_set)
    file_digests = compute_file_digests([*source_files, *list_data_files(assignment)])
    return assignment, AssignmentSnapshot(
        file_digests,
        compute_scheme_fingerprint(assignment),
        probe_fingerprint,
        summarize_expected_outputs(probe_set),
    )


def build_config(
    options: Options,
    snapshot: AssignmentSnapshot,
    roster: Roster,
    is_for_cluster: bool,
) -> BatchConfig:
    files = [Path(path) for path, digest in snapshot.file_digests.items() if digest]
    # A local process reads the assignment's files in place.
    files = _select_files_to_send(files) if is_for_cluster else files[:1]
    shared = Bundle()
    shared.add_entries(roster.shared_entries)
    if shared.is_too_large:
        raise GraderError(
            f"The files in --root {options.root} are too large to share with each student. "
            f"{shared.skip_reasons[0]}"
        )
    if shared.skipped_code_reason:
        raise GraderError(f"Cannot share --root {options.root}: {shared.skipped_code_reason}")
    unshared_names = [entry.name for entry in roster.ignored_entries if entry.suffix in SUFFIXES]
    assignment_files = collect_assignment_files(options, files)
    return BatchConfig(
        options, shared.files, assignment_files, snapshot, grader.__version__, unshared_names
    )


def _select_files_to_send(files: Sequence[Path]) -> list[Path]:
    """Omit the files that exceed the size limit. A worker must have those at the same path."""
    selected, total_bytes = [], 0
    for file in files:
        size = file.stat().st_size
        if file.anchor == files[0].anchor and total_bytes + size <= MAX_BUNDLE_BYTES:
            selected.append(file)
            total_bytes += size
    return selected
