"""The calling conventions of a learner's cost-and-gradient function.

`roles` infers what each parameter stands for, `choices` lists the forms that an argument can take,
and `results` finds the cost and the gradient in a return value. `own_call` narrows the choices to
those of the learner's own calls. `adapter` combines these into the judge's `CallAdapter`.
"""
