"""Load Octave and MATLAB submissions, and run them in a real Octave process.

`session.load_program` is the entry point. It uses the other modules in this order:

    tokens           splits source into tokens, and rewrites version-specific syntax
    parsing          finds the functions of one file, and the names that they reference
    expressions      parses an expression into a tree
    statements       splits code into statements and blocks
    unclosed_blocks  finds the block that lacks its `end`
    slicing          selects the statements of a script that one of them depends on
    registry         resolves names to definitions in the other files, using these three:
    search_path      finds the directories that `addpath` adds
    global_setup     extracts the assignments to global variables from a script
    library          provides the grader's own .m files, such as MATLAB's functions
    workspace        writes the files that Octave runs, and maps their lines back
    drivers          finds the scripts that call the submitted functions
    following        runs their slices, to see the arguments of the learner's own calls
    interpreter      sends requests to the Octave process, which runs m/serve.m
    errors           converts Octave's errors to findings

All of these run in the confined worker, which cannot import `grader` modules once it is confined,
so they must not use `lazy import`. Only `installation` runs in the judge.
"""
