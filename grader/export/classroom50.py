"""Export the directory that Classroom 50 bundles as an assignment's autograder."""

import zlib
from pathlib import Path

from grader.errors import GraderError
from grader.export.job import GradingJob
from grader.new_files import write_new_files

MAX_BUNDLE_BYTES = 10 * 2**20  # Classroom 50's runner fetches no larger archive
_MEMBER_OVERHEAD_BYTES = 1024  # more than a compressed header in that archive


def export_bundle(job: GradingJob, output_directory: Path) -> str:
    """Write autograder.py and the files that it reads, and return instructions for the user."""
    job.require_no_hidden_parts()
    files = {"autograder.py": job.render_template("autograder.py.txt")} | job.files
    sizes = {
        name: len(zlib.compress(content)) + _MEMBER_OVERHEAD_BYTES
        for name, content in files.items()
    }
    if (total_bytes := sum(sizes.values())) > MAX_BUNDLE_BYTES:
        wheel_bytes = sizes.pop(job.wheel_name)
        largest_name = max(sizes, key=sizes.__getitem__)
        raise GraderError(
            f"Compressed, the export has {total_bytes / 2**20:.1f} MiB, and Classroom 50's limit "
            f"is {MAX_BUNDLE_BYTES >> 20} MiB. The grader takes {wheel_bytes / 2**20:.1f} MiB, and "
            f"{largest_name} {sizes[largest_name] / 2**20:.1f} MiB. Shrink it, or do without it."
        )
    write_new_files({output_directory / name: content for name, content in files.items()})
    instructions = (
        f"Wrote {output_directory}/. Commit its contents as CLASSROOM/autograders/ASSIGNMENT/ in "
        "the config repository.\n"
        'In the assignment\'s runtime, set "python" to 3.15. For .m files, add octave and'
        ' libopenblas0 to "apt".'
    )
    if job.has_reference_source:
        instructions += "\nClassroom 50 publishes these files, with your assignment's reference."
    return instructions
