"""Keeping the learner's pytest configuration from changing the result of `pytest --grade`.

It is not a sandbox: pytest reads the configuration file before it loads any plugin.
"""

import os
import shlex
import sys
from contextlib import suppress

import pytest

# No test's outcome depends on the plugins that these values of -p disable.
_HARMLESS_PLUGIN_VALUES = {"no:cacheprovider", "no:faulthandler", "no:logging", "no:warnings"}


def isolate_configuration(config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    """Ignore the configuration file unless -c names it, and conftest.py without --confcutdir.

    `args` is the list that pytest is about to parse, which includes the file's `addopts`.
    """
    own_args = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    own_options = parser.parse_known_args(own_args)
    if not own_options.grade:  # the configuration file itself asks for grading
        return
    if config.inipath and not own_options.inifilename:
        _check_plugins(config, own_options.plugins)
        for path in config.getini("pythonpath"):
            with suppress(ValueError):
                sys.path.remove(str(path))
        # pytest has no public way to discard settings. Those given with -o stay.
        settings = config._inicfg
        overridden_names = {value.partition("=")[0] for value in own_options.override_ini or ()}
        for name in settings.keys() - overridden_names:
            del settings[name]
        config._inicache.clear()
        args[:] = own_args
        confcutdir = config.known_args_namespace.confcutdir
        vars(config.known_args_namespace).update(vars(own_options), confcutdir=confcutdir)
    if own_options.confcutdir is None:
        args.insert(0, "--noconftest")
        config.known_args_namespace.noconftest = True


def _check_plugins(config: pytest.Config, own_values: list[str]) -> None:
    """Raise UsageError if the configuration file has already loaded or disabled a plugin."""
    values = set(config.known_args_namespace.plugins) - {*own_values, *_HARMLESS_PLUGIN_VALUES}
    if values:
        raise pytest.UsageError(
            f"--grade: {config.inipath} has `-p {min(values)}` in addopts, which could change the "
            f"marks. Remove it, or ignore that file with `-c {os.devnull}`."
        )
