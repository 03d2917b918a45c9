from grader.assignments import ex4  # or deep, squared_error

assignment = ex4.assignment.changed(points={"feedforward": 20, "backprop": 50}, strict=True)
