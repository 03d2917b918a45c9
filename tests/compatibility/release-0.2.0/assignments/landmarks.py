"""An assignment whose findings have a line, through the landmarks of a built-in function."""

from grader import Assignment, Function, Part
from grader.assignments import ex4

built_in = ex4.assignment.parts[2].function
derivative = Function(built_in.reference, outputs=["g"], landmarks=built_in.landmarks)


def draw_inputs(draw):
    return {"z": draw.signed(0.2, 4, (3, 4))}


assignment = Assignment("derivative", [Part("g", "Derivative", 10, derivative, draw_inputs)])
assignment = assignment.changed(name="warm-up")
