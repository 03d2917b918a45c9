# A grading container has no network, so the grader and the learners' libraries are in the image.
FROM python:3.15-slim
COPY backprop_grader-*.whl /tmp/
RUN pip install --no-cache-dir /tmp/backprop_grader-*.whl pandas scikit-learn matplotlib
COPY grade.sh /grade.sh
ENTRYPOINT ["sh", "/grade.sh"]
