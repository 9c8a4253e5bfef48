"""Marks each submission alone, and keeps the points in nbgrader's gradebook and marks.csv."""

import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import nbformat
import pandas as pd
from nbgrader.api import Gradebook, MissingEntry
from nbgrader.utils import is_grade, is_solution

from coursework.assignment import Assignment, label_of
from coursework.folder import Course, chosen, write_notebook
from coursework.handouts import with_seed
from coursework.marked_copy import marked_copy
from coursework.plan import own_cells
from coursework.returns import Returned, Unmarkable, collect, the_one
from coursework.verdict import judge
from equate_lib._util.progress import progress_bar
from equate_lib.errors import InputError
from equate_lib.reports.spreadsheets import csv_file
from equate_lib.storage import write_whole

COLUMNS = ["student", "assignment", "points", "out_of", "status", "reason"]


def mark(folder: Path, names: list[str] | None, timeout: float | None) -> None:
    """Mark the notebooks in returned/<student>/, and write marks.csv."""
    course = Course.open(folder)
    timeout = course.config.Execute.get("timeout") or 120 if timeout is None else timeout
    if not 0 < timeout < 1e6:
        raise InputError("--timeout must be above 0 and below a million seconds.")
    assignments = [_assignment(course, name) for name in chosen(names, course.released)]
    rows = read_marks(course) if names else {}
    files, counts = collect(course), Counter[str]()
    due = list(product(course.students, assignments))
    with course.gradebook() as gradebook, progress_bar(len(due), "Marking") as bar:
        for student, assignment in due:
            name = assignment.name
            shutil.rmtree(course.notebook("autograded", name, student).parent, ignore_errors=True)
            _forget(gradebook, student, name)
            try:
                work = the_one(name, files[student, name], files[student, ""])
                points, status, reason = _mark_one(
                    course, gradebook, student, assignment, work, timeout
                )
            except Unmarkable as fault:
                points, (status, reason) = None, fault.args
            except Exception as fault:  # No one student's file may stop the marking of the rest.
                gradebook.db.rollback()
                points, status, reason = None, "could not be run", f"Marking failed: {fault!r}."
            out_of = gradebook.find_assignment(name).max_score
            row = (student, name, points, out_of, status, reason)
            rows[student, name] = dict(zip(COLUMNS, row, strict=True))
            counts[status] += 1
            bar.update()
    marks = pd.DataFrame([rows[key] for key in sorted(rows)])
    write_whole(folder / "marks.csv", csv_file(marks))
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print(f"{summary}. See {folder / 'marks.csv'}.")


def read_marks(course: Course) -> dict[tuple[str, str], dict]:
    """The rows of marks.csv, by student and assignment."""
    path = course.folder / "marks.csv"
    if not path.exists():
        return {}
    try:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
        return {(row["student"], row["assignment"]): row for row in rows if row["status"]}
    except (ValueError, KeyError):
        raise InputError(f"{path} is not as marking left it. Move it, and mark again.") from None


def _assignment(course: Course, name: str) -> Assignment:
    source, handout = (nbformat.read(course.notebook(s, name), 4) for s in ("source", "release"))
    try:
        return Assignment.of(name, source, handout)
    except ValueError:
        folder = course.notebook("source", name).parent
        raise InputError(f"{folder} no longer matches the handout. Give it as --sources.") from None


def _forget(gradebook: Gradebook, student: str, name: str) -> None:
    """Clear the points of an earlier marking, but not those given by hand."""
    try:
        notebook = gradebook.find_submission_notebook(name, name, student)
    except MissingEntry:
        return
    for grade in notebook.grades:
        grade.auto_score = None
    gradebook.db.commit()


def _mark_one(
    course: Course,
    gradebook: Gradebook,
    student: str,
    assignment: Assignment,
    work: Returned,
    timeout: float,
) -> tuple[float | None, str, str]:
    name, seed = assignment.name, course.seed_for(student, assignment.name)
    verdict = judge(assignment, own_cells(assignment, work.cells), seed, timeout)
    points = {label: verdict.outcomes[label]["points"] for label in verdict.trusted}
    for cell in assignment.handout.cells:  # A written answer needs no reading if it is untouched.
        texts = {theirs.text for theirs in work.cells if theirs.label == label_of(cell)}
        if is_grade(cell) and is_solution(cell) and texts == {cell.source}:
            points[label_of(cell)] = 0

    gradebook.update_or_create_student(student)
    submission = gradebook.update_or_create_submission(name, student)
    grades = gradebook.find_submission_notebook(name, name, student).grades
    for grade in grades:
        grade.auto_score = points.get(grade.name)
        grade.needs_manual_grade = grade.auto_score is None and grade.manual_score is None
    gradebook.db.commit()
    waiting = sorted(grade.name for grade in grades if grade.needs_manual_grade)
    copy = marked_copy(assignment, work.cells, verdict, final=not waiting)
    write_notebook(course.notebook("autograded", name, student), with_seed(copy, seed))

    if waiting and verdict.reason:
        return None, verdict.status, verdict.reason
    if waiting:
        return None, "needs review", f"To be marked by hand: {', '.join(waiting)}."
    remarks = [f"Read from {work.path.name}."] if work.path.name != f"{name}.ipynb" else []
    if any(grade.manual_score is not None for grade in grades):
        remarks.append("Includes points given by hand.")
    return submission.score, "marked", " ".join(remarks)
