"""Load Python scripts and notebooks, and execute only the statements that a call needs.

A learner's file usually loads data, plots and trains at its top level, so it cannot be imported.
`load_program` (in `submission`) analyses it without executing anything:

    parsing       cell text -> statements; recovers from syntax errors and Python 2
    ipython       magics, shell commands and prompts -> Python
    marimo        a marimo notebook's cells -> top-level statements
    usage         statement -> the names that it reads, binds and calls
    module        file -> a flat list of steps, and the steps that assign each global
    registry      import statement -> module of the submission
    resolver      name at a position -> the steps that assign it, and the function it refers to
    writes        step -> the globals that it changes through aliases, calls, loops and `del`
    dependencies  step -> the globals that it needs, and its side effects
    callables     the functions and methods that the judge can call, with their signatures
    siblings      graded functions in files that the submission does not import

`Program.call` then executes on demand:

    evaluator     computes a global when it is first read, by executing its steps
    values        copies what a step mutates, so that earlier steps keep their results
    importer      executes one import, from the submission, an installed package or a handout

`Program.describe_error` uses `source_map` for the frames, and `errors` and `removed` for the
message. `live` wraps functions that already exist in the same interface.

Regular expressions are kept as strings, so that a run compiles only those that it uses.
"""

lazy from grader.load.python.submission import load_program

__all__ = ["load_program"]
