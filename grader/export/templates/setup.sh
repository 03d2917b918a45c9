#!/usr/bin/env bash
# Written by `grader export gradescope`. Gradescope runs it once, to build the image.
set -euo pipefail
autograder="${AUTOGRADER:-/autograder}"

# Where the kernel has no Landlock, a submission runs as an unprivileged user. That user must be
# able to read Python and NumPy: otherwise it keeps the capability to read every file.
umask 022

install_apt_packages() {
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"
}

# Succeed if the python3.15 on PATH can create a virtual environment and is world-readable.
has_usable_python() {
    python3.15 -c '
import ensurepip, pathlib, stat, sys
directories = pathlib.Path(ensurepip.__file__).resolve().parents
sys.exit(not all(directory.stat().st_mode & stat.S_IXOTH for directory in directories))
' 2>/dev/null
}

# Install conda-forge's Python 3.15 in the directory $1. Gradescope's harness runs on the image's
# python3, so that one is not replaced, and the installer goes in a temporary virtual environment.
install_python() {
    local installer_directory
    installer_directory="$(mktemp -d)"
    python3 -c 'import ensurepip' 2>/dev/null || install_apt_packages python3-venv
    python3 -m venv "$installer_directory"
    # Pinned, because the API of py-rattler still changes between minor versions.
    "$installer_directory/bin/python" -m pip install --no-cache-dir 'py-rattler==0.30.*'
    XDG_CACHE_HOME="$installer_directory/cache" "$installer_directory/bin/python" - "$1" <<'PYTHON'
import asyncio, sys
from rattler import VirtualPackage, install, solve

async def install_python(prefix):
    records = await solve(["conda-forge"], ["python=3.15"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(install_python(sys.argv[1]))
PYTHON
    rm -rf "$installer_directory"
    chmod -R a+rX "$1"
}

# Octave only recommends OpenBLAS, without which its matrix products are several times slower.
command -v octave-cli >/dev/null || install_apt_packages octave libopenblas0

if has_usable_python; then
    python=python3.15
else
    install_python "$autograder/python"
    python="$autograder/python/bin/python3.15"
fi
"$python" -m venv "$autograder/venv"
"$autograder/venv/bin/python" -m pip install --no-cache-dir \
    "$autograder/source/"{{ shell_quote(job.wheel_name) }} \
    {{ shell_join(job.requirements) }}

# The assignment and the grader's package hold reference solutions, so only root may read them.
chmod 700 "$autograder/source" "$autograder"/venv/lib/python*/site-packages/grader

# Grade an empty upload, so that an assignment that cannot load fails the build of the image.
# It gets no mark, so the exit status is 2 either way; but a usage error writes no results.
echo "Checking the assignment on an empty upload, which should have no file to grade."
check_directory="$(mktemp -d)"
"$autograder/venv/bin/grader" run --format=gradescope --output="$check_directory/results.json" \
    {{ job.format_options('"$autograder/source"') }} "$check_directory" \
    || [ -s "$check_directory/results.json" ]
