#!/bin/sh
# PrairieLearn mounts the job at /grade. Set GRADE_DIRECTORY to try this script elsewhere.
directory="${GRADE_DIRECTORY:-/grade}"
grader run "$directory/student" --memory 1536 \
    --format prairielearn --output "$directory/results/results.json"
# Exit status 2 with a result means "no mark", which the result explains to the learner.
test -s "$directory/results/results.json"
