"""The `TraceBackend` for Octave.

    sites            finds the statements of a function, and what each reads and writes
    instrumentation  rewrites the code so that each can log its values, or be replaced
    events           converts that log to a trace
    edits            lists small edits of a statement
    backend          runs the rewritten copy in place of the learner's code

The copy is written at the first traced call, so the marks never depend on it.
"""
