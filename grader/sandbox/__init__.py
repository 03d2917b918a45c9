"""Runs untrusted code in a confined worker process.

The judge creates a `launcher.Launcher`, starts a `process.WorkerProcess` under a `policy.Policy`,
and exchanges messages with it in the format of `wire`. There are two backends: `linux` forks each
worker from a fork server, and `spawn` (macOS, Windows) starts a new interpreter for each.

A worker cannot import modules of `grader` after start-up, so a module that runs in a worker must
not import them lazily. See `lifecycle.preload_and_block_imports`.
"""
