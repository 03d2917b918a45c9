"""Importing this module imports NumPy, and defers each import within NumPy until its first use.

The grader needs few of its submodules. A process that runs a Python submission imports it as usual.
"""

import sys
from importlib import import_module

_mode = sys.get_lazy_imports()
sys.set_lazy_imports("all")
try:
    import_module("numpy")
finally:
    sys.set_lazy_imports(_mode)
