"""`python -m grader`, which is the same as the `grader` command."""

import os
import sys

lazy from grader.cli import main

if __name__ == "__main__":
    # `python -m` puts the current directory first on sys.path, where a learner's random.py would
    # shadow the standard library. `main` is imported lazily, after this.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    main()
