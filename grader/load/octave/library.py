"""The grader's own Octave code: the server, and the functions that it adds to a submission."""

import re
from pathlib import Path

from grader.load.octave.tokens import REDUCTION_ARGUMENT_COUNTS

# Read at import time, because a confined worker cannot open the package's files.
_SOURCES = frozendict(
    (path.stem, path.read_text(encoding="utf-8"))
    for path in Path(__file__).with_name("m").glob("*.m")
)

# These are on Octave's path, by function name.
SERVER_SOURCES = frozendict(
    (name, source)
    for name, source in _SOURCES.items()
    if name in ("serve", "print_usage") or name.startswith("grader_")
)

MATLAB_SOURCE = _SOURCES["matlab"]
MATLAB_NAMES = frozenset(re.findall(r"^function .*?= (\w+) \(", MATLAB_SOURCE, re.MULTILINE))

# These builtins wait for input, need a display or load a package. None computes anything. Nor do
# those that change the path: the registry has resolved every name before the first call.
_NO_OP_NAMES = """
    pause keyboard input kbhit yes_or_no dbstop debug_on_error debug_on_warning more clc home beep
    diary pkg waitbar waitforbuttonpress figure close clf cla gca gcf hold drawnow subplot axis
    grid box title xlabel ylabel zlabel legend xlim ylim colormap colorbar plot plot3 semilogx
    semilogy loglog scatter bar stem surf mesh contour image imagesc imshow spy
    addpath rmpath savepath cd chdir
"""
_NO_OP_SOURCE = "function varargout = no_op (varargin)\n  varargout(1:nargout) = {[]};\nend\n"

# Replacements for builtins, in the learner's code only.
STUB_SOURCES = frozendict(
    dict.fromkeys(_NO_OP_NAMES.split(), _NO_OP_SOURCE),
    disp=_SOURCES["disp"],
    display=_SOURCES["disp"],
)
# These are slower than the builtins, so only a submission that may need one gets it.
REDUCTION_SOURCES = frozendict(
    (
        name,
        f"function varargout = {name} (varargin)\n"
        f'  [varargout{{1:nargout}}] = grader_reduce ("{name}", varargin{{:}});\nend\n',
    )
    for name in REDUCTION_ARGUMENT_COUNTS
)

_OPTIMIZER_NAMES = ("fmincg", "fminunc", "fminsearch", "fmincon", "fminlbfgs", "minFunc")
# These map to subfunctions of grader_follow.m.
_STAND_IN_ACTIONS = frozendict(
    dict.fromkeys(("input", "kbhit", "yes_or_no"), "answer_prompt")
    | dict.fromkeys(("exit", "quit"), "stop_statement")
)
# Replacements while a call is being followed.
STAND_IN_SOURCES = frozendict(
    {
        name: f"function varargout = {name} (varargin)\n"
        f'  varargout(1:nargout) = {{grader_follow("{action}", varargin{{:}})}};\nend\n'
        for name, action in _STAND_IN_ACTIONS.items()
    },
    **dict.fromkeys(("optimset", "optimoptions", "save"), _NO_OP_SOURCE),
    **dict.fromkeys(_OPTIMIZER_NAMES, _SOURCES["optimize"]),
    load=_SOURCES["load"],
    exist=_SOURCES["exist"],
)
