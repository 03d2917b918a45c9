"""The entry point of a spawned worker. Its original stdin and stdout become its channel."""

import gc
import os
from typing import NoReturn

from grader.sandbox import lifecycle, program
from grader.sandbox.policy import Policy
from grader.sandbox.spawn.confinement import confine_process


def main(serve: str, preload: tuple[str, ...]) -> NoReturn:
    lifecycle.run_and_exit(lambda: _run_worker(serve, preload))


def _run_worker(serve: str, preload: tuple[str, ...]) -> None:
    channel = lifecycle.Channel(os.dup(0), os.dup(1))
    lifecycle.redirect_stdin_to_devnull()
    os.dup2(2, 1)  # All printed output goes to the stderr pipe.
    lifecycle.reopen_standard_streams()
    serve_function = lifecycle.load_serve_function(serve, preload)
    gc.enable()
    scratch_directory, policy_fields = channel.receive()
    policy = Policy(**policy_fields)
    lifecycle.preload_and_block_imports(policy.imports)
    lifecycle.enter_scratch_directory(scratch_directory, policy)
    protections, permit = confine_process(policy, scratch_directory)
    if policy.starts_program:
        program.grant_permit(permit)
    lifecycle.start_serving(serve_function, channel, protections)
