"""Naming a mistake that nobody listed, by varying one operation of the reference.

`explanation` is the entry point, and gives a match the form of a listed mistake. It uses:

    operations   runs a private copy of the reference, in which a hook makes every operation
    rules        the ways to vary an operation, and a template of the message for each
    search       finds the variation that reproduces the submission's outputs
    wording      fills in the template with the learner's names
    inputs       varies a scalar input instead, such as λ
"""
