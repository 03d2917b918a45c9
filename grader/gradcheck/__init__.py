"""Compares a gradient with finite differences of its function. `grader.checker` adds the line.

The caller's data:

    tensors       converts the arrays of any library
    structure     walks containers and model objects
    snapshot      restores them afterwards
    pairing       pairs the gradient's arrays with those of x
    layout        flattens those arrays, called blocks, into one vector
    problem       calls f and grad at a flat point
    layer         turns a layer's forward and backward pass into f and grad; see also
                  `stored_gradients`

The comparison, from the top down:

    check         checks x, then nearby points (`points`), then determinism
    screening     confirms a correct gradient first, if f is expensive
    blocks        decides which entries are compared together; `dependence` tests zero gradients
    verdict       classifies one comparison, with `localization` and `patterns`
    discrepancy   tests several random `directions`
    derivative    estimates one directional derivative of the remainder, with an error bound
    noise         estimates the noise in the values of f
    objective     evaluates the first-order Taylor remainder of f
    messages      words the result of a block, and `summary` that of all blocks

What a correct gradient does not need is imported lazily. The package depends only on NumPy and
`grader.arrays`.
"""

from grader.gradcheck.check import check_batched_gradient
from grader.gradcheck.result import BlockCheck, GradientCheck

__all__ = ["BlockCheck", "GradientCheck", "check_batched_gradient"]
