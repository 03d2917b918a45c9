"""The tools for learners: starters, --watch, notebooks, pytest, `explain` and `train`."""
