"""Write files for the user without overwriting any."""

import os
from collections.abc import Mapping
from pathlib import Path

from grader.errors import GraderError


def write_new_files(files: Mapping[Path, bytes]) -> None:
    """Write `files`, creating their directories. If any path exists, raise and write nothing."""
    for path in files:
        if os.path.lexists(path):
            raise GraderError(f"{path} already exists, so nothing was written. Move it first.")
    # Create all directories first, so that a failure to create one leaves no partial set of files.
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with path.open("xb") as file:
            file.write(content)
