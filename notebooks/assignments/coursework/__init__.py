"""What course.py does, in the order in which an assignment meets it.

folder       the course's folder, which nbgrader can open too
assignment   what each cell of a source is for
handouts     students' copies
returns      which returned file is whose work on what
plan         a student's cells, however edited, as steps to run
runner       runs those steps, in a process of its own
verdict      whether the points can be trusted
marked_copy  what a student is shown of the result
marks        the gradebook and marks.csv
feedback     the pages
"""
