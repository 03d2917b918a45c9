"""Batch grading: from a directory or a zip of submissions to marks, reports and a gradebook.

`runner.grade_class` is the entry point. The data flows through the modules in this order:

    entries       lists the files of the directory or the zip
    downloads     parses a platform's file names into an `identity`, with `canvas_names`
    roster        assigns each file to a student
    uploads       arranges one student's attempts and renamed files as one directory
    bundle        reads one student's files into memory, and extracts their `archives`
    adjustments   parses the instructor's decisions, through `csv_input`
    decisions     finds the student for each, and applies them and the late penalty to the results
    config        holds the inputs that all students share, with the state of the assignment
    job_queue     reuses each stored result whose `fingerprints` and `environment` still match
    pool, cluster run a job for each student, in local processes or on Dask
    batch_worker  grades one job, and returns a `result.Result` and the rendered reports
    store         saves these in the output directory, so that a later run can skip the student
    history       compares the results with those of the last run
    review        lists why a person should look at a result, such as `similarity` to another
    student_report  adds the source and the decisions to a student's HTML report
    feedback      writes feedback.zip, with the code's `annotation` for Canvas
    overview      renders grades.csv and index.html
    sheet         parses the instructor's exported gradebook
    mark_column   finds its column for the marks, and that column's points
    matching      finds each student's rows in it
    gradebook     enters the marks into it
    summary       formats the text for the terminal
"""
