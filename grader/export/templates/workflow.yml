# Written by `grader export github`.
name: Grade

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  grade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install Octave
        if: hashFiles('**/*.m', '**/*.M') != ''
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends octave libopenblas0
      - name: Install the grader
        run: |
          pip install {{ files_directory }}/{{ shell_quote(job.wheel_name) }} \
            {{ shell_join(job.requirements) }}
      - name: Grade
        timeout-minutes: {{ timeout_minutes }}
        run: |
          grader run --format=github {% if pass_score is not none %}--pass-score={{ pass_score }} {% endif %}{{ job.format_options(files_directory) }} \
            --root={{ shell_quote(job.root) }} -- {{ shell_quote(job.submission) }}
