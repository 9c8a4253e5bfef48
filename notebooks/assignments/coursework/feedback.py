"""A page for each marked notebook, made by nbgrader."""

import shutil
from pathlib import Path

import nbformat
from nbgrader.converters import GenerateFeedback, NbGraderException
from nbgrader.coursedir import CourseDirectory

from coursework.folder import Course, chosen
from coursework.marked_copy import STAMP
from coursework.marks import read_marks
from equate_lib.errors import InputError


def feedback(folder: Path, names: list[str] | None) -> None:
    """Write feedback/<student>/<assignment>/<assignment>.html, without the hidden checks."""
    course = Course.open(folder)
    names = chosen(names, course.released)
    rows = {key: row for key, row in read_marks(course).items() if key[1] in names}
    if not rows:
        raise InputError("Nothing has been marked. Run mark first.")
    marked = [key for key, row in rows.items() if row["status"] == "marked"]
    for student, name in marked:
        # nbgrader's own marking leaves the hidden checks in the notebook.
        path = course.notebook("autograded", name, student)
        if not (path.exists() and nbformat.read(path, 4).metadata.get(STAMP)):
            raise InputError(f"Run mark for {name} again first, so that hidden checks stay hidden.")
    for student in course.students:
        for name in names:
            shutil.rmtree(folder / "feedback" / student / name, ignore_errors=True)
    for student, name in marked:
        place = CourseDirectory(root=str(folder.resolve()), student_id=student, assignment_id=name)
        try:
            GenerateFeedback(coursedir=place, config=course.config).start()
        except NbGraderException as error:
            raise InputError(f"No feedback for {student} on {name}. {error}") from None
    print(f"Pages written to {folder / 'feedback'}: {len(marked)}.")
    if blank := len(rows) - len(marked):
        print(f"Blank marks, which get no page: {blank}. Their reasons are in marks.csv.")
