"""Both ends of the protocol between the judge and the process that runs a submission."""

# Passed to a launcher that will start many workers.
WARM_UP_FUNCTION = "grader.warmup:warm_up"
