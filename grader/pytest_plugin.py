"""`pytest --grade submission.py`. Every pytest run loads this module, so it has only options."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add_option = parser.getgroup("backprop-grader").addoption
    add_option(
        "--grade",
        action="append",
        metavar="SUBMISSION",
        help="run each part of this file or directory as a test; may be repeated",
    )
    add_option("--grade-assignment", metavar="NAME|FILE", help="as --assignment of `grader run`")
    add_option("--grade-function", default="", metavar="NAME", help="the function to grade")
    add_option("--grade-strict", action="store_true", help="as --strict of `grader run`")
    add_option("--grade-seed", type=int, metavar="N", help="default: a hash of the submission")


@pytest.hookimpl(tryfirst=True)  # before any conftest.py is imported
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    if early_config.known_args_namespace.grade:
        from grader.learn.pytest_isolation import isolate_configuration

        isolate_configuration(early_config, parser, args)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.grade:
        # Not a lazy import, since pytest reads every attribute of a plugin module.
        from grader.learn.pytest_items import GradingPlugin

        config.pluginmanager.register(GradingPlugin(config))
