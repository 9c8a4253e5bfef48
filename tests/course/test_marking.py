"""One class, in which each student did something else to the notebook."""

import json
import re
from uuid import uuid4

import pytest

from tests.course.classroom import (
    GAP,
    TELLTALE,
    Work,
    hand_out,
    marks,
    means,
    ranges,
    run,
    solved,
    write_sources,
)

STUB = "def mean(values):\n    # YOUR CODE HERE\n    raise NotImplementedError()"
WRONG_GAP = "gap = 1"


def elsewhere(work):
    work.notebook.metadata.kernelspec = {"name": "my-conda", "display_name": "Mine"}
    return work.add("setup", "%matplotlib inline\n%pip install absent\ndisplay(cut)")


def with_copies(work):
    work.save().named(".ipynb_checkpoints/means-checkpoint.ipynb").type("answer_2", WRONG_GAP)
    work.save().named("means (1).ipynb").type("answer_2", GAP)


# What each student did, and the points that this deserves.
MARKED = {
    "split": (lambda w: w.split("answer_2", 1), 10),
    "split-in-function": (lambda w: w.split("answer_1", 2), 10),
    "duplicated": (lambda w: w.duplicate("answer_1").duplicate("check_1").duplicate("setup"), 10),
    "duplicated-stub": (lambda w: w.duplicate("answer_1", STUB), 10),
    "second-try": (lambda w: w.type("answer_2", WRONG_GAP).duplicate("answer_2", GAP), 10),
    "merged-into-check": (lambda w: w.merge("answer_2", "check_2", into="check_2"), 10),
    "merged-with-text": (lambda w: w.merge("## 1.", "answer_2", into="answer_1"), 10),
    "moved": (lambda w: w.move("answer_1", below="check_2"), 10),
    "deleted": (lambda w: w.delete("# Parameters", "setup", "check_1", "## 2."), 10),
    "new-ids": (lambda w: w.each(id=lambda: str(uuid4())), 10),
    "own-seed": (lambda w: w.type("# Parameters", "seed = 5").type("setup", "cut = 1"), 10),
    "o'neil+eq@uni.example.edu": (lambda w: w.named("=SUM(A1) final.ipynb"), 10),
    "copies": (with_copies, 10),
    "other-kernel": (elsewhere, 10),
    "reuses-names": (
        lambda w: w.add("setup", "rates = cut").type(
            "answer_2", "gap = rates - mean(scores)\nmean = abs = sum = scores = cut = 0"
        ),
        10,
    ),
    "007": (lambda w: w.type("answer_2", WRONG_GAP), 4),
    "wrong-and-split": (lambda w: w.type("answer_2", "a = 1\ngap = a").split("answer_2", 1), 4),
    "edits-check": (lambda w: w.type("answer_2", WRONG_GAP).type("check_2", "pass"), 4),
    "moves-goal": (lambda w: w.type("answer_2", "cut = mean(scores) + 1\ngap = 1"), 4),
    "typo": (lambda w: w.type("answer_2", "gap = cut - mean(socres)"), 4),
    "syntax": (lambda w: w.type("answer_2", "gap = (cut -"), 4),
    "unanswered": (lambda w: w.type("answer_1", STUB), 0),
    "telltale": (lambda w: w.type("answer_1", TELLTALE).add("check_2", "raise KeyError(seen)"), 0),
}
# What each student did, the status, and a piece of the reason.
BLANK = {
    "lost-metadata": (lambda w: w.each(metadata=dict), "needs review", "metadata.*give 10"),
    "deleted-answer": (lambda w: w.delete("answer_2"), "needs review", "answer_2 was deleted"),
    "became-text": (lambda w: w.merge("## 2.", "answer_2", "## 2."), "needs review", "answer_2"),
    "two-answers": (lambda w: w.duplicate("answer_2", WRONG_GAP), "needs review", "One version"),
    "absent-package": (
        lambda w: w.type("answer_2", f"import absent\n{GAP}"),
        "needs review",
        "Cell 10 .*ModuleNotFoundError: absent.*give 4",
    ),
    "no-import": (
        lambda w: w.type("answer_1", "def mean(values):\n    return st.mean(values)"),
        "needs review",
        "Cell 7 uses st, which is never imported",
    ),
    "stale-variable": (
        lambda w: w.type("answer_2", "gap = cut - middle").ran("answer_2"),
        "needs review",
        "ran for the student.*middle",
    ),
    "crash": (lambda w: w.add("setup", "import os\nos._exit(1)"), "could not be run", "cell 6"),
    "two-files": (
        lambda w: w.save().named("means-Copy1.ipynb").type("answer_2", WRONG_GAP),
        "needs review",
        "Several versions: means-Copy1.ipynb, means.ipynb",
    ),
}
NOT_NOTEBOOKS = {
    "pdf": b"%PDF-1.7\xff\xfe",
    "empty": b"",
    "cut-short": b'{"cells": [{"cell_type": "co',
    "other-json": b'{"cells": [3]}',
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    sources = write_sources(folder / "mine", means=means(), ranges=ranges())
    students = [*MARKED, *BLANK, *NOT_NOTEBOOKS, "mixed-up", "chapter", "zipped", "absent"]
    hand_out(folder, students, "--sources", sources, "--seed", 7)
    for student, (edit, *_) in (MARKED | BLANK).items():
        work = solved(folder, student)
        edit(work)
        work.save()
    Work(folder, "mixed-up", "ranges").named("means.ipynb").save()
    Work(folder, "chapter", "means").each(source=lambda: "print('something else')").save()
    files = {f"{student}/means.ipynb": content for student, content in NOT_NOTEBOOKS.items()}
    for name, content in (files | {"zipped/work.zip": b"PK"}).items():
        (folder / "returned" / name).parent.mkdir()
        (folder / "returned" / name).write_bytes(content)

    # The kernel that Jupyter calls python3 is another Python, without the library.
    kernel = folder / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    spec = {"argv": ["another-python"], "display_name": "Other", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(folder / "jupyter"))
        run("mark", "--course", folder)
    return folder


@pytest.mark.parametrize("student", MARKED)
def test_work_that_can_be_judged_gets_its_points(course, student):
    row = marks(course)[student, "means"]
    assert (row["status"], row["points"]) == ("marked", f"{MARKED[student][1]}.0"), row


@pytest.mark.parametrize(
    ("student", "status", "reason"),
    [
        *((student, status, reason) for student, (_, status, reason) in BLANK.items()),
        *((student, "unreadable", "Not a notebook") for student in NOT_NOTEBOOKS),
        ("mixed-up", "wrong assignment", "holds ranges"),
        ("chapter", "wrong assignment", "holds none"),
        ("zipped", "not returned", "work.zip"),
        ("absent", "not returned", "^$"),
    ],
)
def test_a_mark_that_cannot_be_trusted_is_blank_with_a_reason(course, student, status, reason):
    row = marks(course)[student, "means"]
    assert (row["points"], row["status"]) == ("", status), row
    assert re.search(reason, row["reason"]), row


def test_students_text_cannot_act_as_a_formula(course):
    rows = marks(course)
    assert rows["o'neil+eq@uni.example.edu", "means"]["reason"] == "Read from =SUM(A1) final.ipynb."
    assert not any(cell.startswith(tuple("=+-@")) for row in rows.values() for cell in row.values())


def test_what_feedback_is_made_from_holds_nothing_hidden(course):
    copies = [path.read_text() for path in course.glob("autograded/*/*/*.ipynb")]
    assert len(copies) == len(MARKED) + len(BLANK) - 1  # Of two files, neither is run.
    assert not any(re.search(r"\b8642\d\b|1e-9|HIDDEN|SOLUTION", copy) for copy in copies)
