"""A term's use of the commands: handing out, editing, marking again, and feedback."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook

from tests.course.classroom import (
    SOURCES,
    TELLTALE,
    Work,
    check,
    hand_out,
    labelled,
    marks,
    means,
    notebook,
    ranges,
    run,
    solved,
    write_sources,
)

ANN = "ann+eq@uni.example.edu"


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Handed out by the script itself, in an environment that is not activated."""
    folder = tmp_path_factory.mktemp("fresh")
    sources = write_sources(folder / "mine", means=means(), ranges=ranges())
    (folder / "roster.txt").write_text(f"\ufeff{ANN}\r\n\r\nbob \r\n", encoding="utf-8")
    options = ["--course", folder, "--sources", sources, "--assignment", "means"]
    command = [sys.executable, SOURCES / "course.py", "hand-out", folder / "roster.txt", *options]
    done = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


@pytest.fixture
def course(fresh, tmp_path):
    return shutil.copytree(fresh, tmp_path / "my course")


def again(course, *options, **edited):
    hand_out(course, ["bob"], "--sources", write_sources(course / "mine", **edited), *options)


def mark(course, *options):
    run("mark", "--course", course, *options)
    return marks(course)


def handouts(course):
    paths = course.glob("handouts/*/*.ipynb")
    return {
        (path.parent.name, path.stem): [cell.source for cell in nbformat.read(path, 4).cells]
        for path in paths
    }


def test_assignments_and_latecomers_are_added_without_changing_a_handout(course):
    before = handouts(course)
    assert set(before) == {(ANN, "means"), ("bob", "means")}
    hand_out(course, ["cy"], "--sources", course / "mine", "--assignment", "ranges.ipynb")
    after = handouts(course)
    assert len(after) == 6
    assert before.items() <= after.items()


@pytest.mark.parametrize(
    ("students", "options", "message"),
    [
        (["../up"], [], "cannot use"),
        (["=1+1"], [], "cannot use"),
        (["Bob"], [], "two spellings"),
        (["cy", "cy"], [], "twice"),
        ([], [], "no students"),
        (["cy"], ["--assignment", "mean"], "Did you mean 'means'"),
        (["cy"], ["--sources", "nowhere"], "no assignments"),
    ],
)
def test_bad_requests_change_nothing(course, students, options, message):
    record = (course / "course.json").read_text()
    with pytest.raises(SystemExit, match=message):
        hand_out(course, students, *options)
    assert (course / "course.json").read_text() == record


def test_a_faulty_source_is_named_with_its_fault(course):
    with pytest.raises(SystemExit, match=r"odd\.ipynb .*No end hidden tests"):
        again(course, odd=notebook(labelled("check", "### BEGIN HIDDEN TESTS", points=1)))
    with pytest.raises(SystemExit, match=r"odd\.ipynb is not an assignment"):
        again(course, odd=notebook(labelled("setup", "pass")))


def test_an_edit_to_the_hidden_checks_takes_effect(course):
    solved(course, "bob").type("answer_2", "gap = 1").save()
    assert mark(course)["bob", "means"]["points"] == "4.0"
    lenient = means()
    lenient.cells[-1] = check("check_2", 6, "assert gap > 0", "assert gap < 2000")
    again(course, "--assignment", "means", means=lenient)
    assert mark(course)["bob", "means"]["points"] == "10.0"


def test_an_edit_that_students_would_see_needs_replace(course):
    solved(course, ANN).save()
    before, edited = handouts(course), means()
    edited.cells[2].source = edited.cells[2].source.replace("3000", "3500")
    with pytest.raises(SystemExit, match=r"in means.*--replace"):
        again(course, means=edited)
    assert handouts(course) == before

    again(course, "--replace", means=edited)
    assert "3500" in solved(course, "bob").save()["setup"].source
    rows = mark(course)
    assert rows["bob", "means"]["points"] == "10.0"
    assert "earlier version" in rows[ANN, "means"]["reason"]


def test_an_endless_loop_stops_nobody_else_and_removing_it_cures_it(course):
    solved(course, ANN).type("answer_2", "while True:\n    print('on and on')").save()
    solved(course, "bob").save()
    rows = mark(course, "--timeout", 3)
    assert rows["bob", "means"]["points"] == "10.0"
    assert rows[ANN, "means"]["points"] == ""
    assert rows[ANN, "means"]["reason"] == "Stopped after 3 seconds in cell 10."
    shutil.rmtree(course / "returned")
    assert {row["status"] for row in mark(course).values()} == {"not returned"}


def test_a_python_without_the_library_gives_no_mark(course, monkeypatch):
    source = means()
    source.cells[2].source = "import equate_lib\n" + source.cells[2].source
    again(course, "--replace", means=source)
    solved(course, "bob").save()
    (course / "equate_lib.py").write_text("raise ModuleNotFoundError(name='equate_lib')")
    monkeypatch.setenv("PYTHONPATH", str(course))
    row = mark(course)["bob", "means"]
    assert (row["points"], row["status"]) == ("", "could not be run")
    assert "ModuleNotFoundError: equate_lib" in row["reason"]


def test_a_written_answer_waits_for_a_person_and_other_marks_are_kept(course):
    again(course)
    solved(course, "bob").save()
    first = mark(course, "--assignment", "means")
    shutil.rmtree(course / "returned")
    Work(course, "bob", "ranges").type("answer_1", "width = 0").type("essay", "Because.").save()
    rows = mark(course, "--assignment", "ranges")
    assert rows["bob", "means"] == first["bob", "means"]
    assert rows["bob", "ranges"]["points"] == ""
    assert "by hand: essay" in rows["bob", "ranges"]["reason"]

    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        gradebook.find_grade("essay", "ranges", "ranges", "bob").manual_score = 5
        gradebook.db.commit()
    # The check gives a wrong width 1 point of its 4.
    assert mark(course, "--assignment", "ranges")["bob", "ranges"]["points"] == "6.0"


def test_feedback_gives_the_points_and_keeps_hidden_checks_hidden(course):
    with pytest.raises(SystemExit, match="Run mark first"):
        run("feedback", "--course", course)
    solved(course, ANN).type("answer_1", TELLTALE).type("answer_2", "gap = -1").save()
    solved(course, "bob").delete("answer_2").save()
    mark(course)
    run("feedback", "--course", course)
    (path,) = course.glob("feedback/*/*/*.html")
    assert path == course / "feedback" / ANN / "means" / "means.html"
    page = path.read_text("utf-8")
    assert "Score: 0.0 / 10.0" in page
    assert "raised ValueError in a hidden check" in page
    assert "at this line:\n    assert gap &gt; 0" in page
    assert "alert(1)" in page
    assert not re.search(r"\b8642\d\b|1e-9|HIDDEN TESTS|<script>alert", page)


def test_a_course_marked_by_the_first_release_opens_whole(tmp_path):
    """The archive is what version 0.1.0 wrote. It gave ann 7, as her right answer uses `rates`."""
    shutil.unpack_archive(Path(__file__).with_name("course_v1.zip"), tmp_path)
    before, old = handouts(tmp_path), marks(tmp_path)
    assert old["ann", "neat_linear"]["points"] == "7.0"
    with pytest.raises(SystemExit, match="Run mark for neat_linear again"):
        run("feedback", "--course", tmp_path)

    rows = mark(tmp_path, "--assignment", "neat_linear")
    assert rows["ann", "neat_linear"]["points"] == "10.0"
    assert rows["bob", "ensembles"] == old["bob", "ensembles"] | {"reason": ""}
    hand_out(tmp_path, ["cy"], "--assignment", "neat_linear")
    after = handouts(tmp_path)
    assert all(set(cells) <= set(after[key]) for key, cells in before.items())

    command = [sys.executable, "-m", "nbgrader", "generate_feedback", "neat_linear"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    page = (tmp_path / "feedback/ann/neat_linear/neat_linear.html").read_text("utf-8")
    assert "Score: 10.0 / 10.0" in page
    assert "HIDDEN TESTS" not in page


def test_a_course_of_format_1_keeps_its_seed(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "formats" / "course_v1.json", tmp_path / "course.json")
    with pytest.raises(SystemExit, match="another seed"):
        hand_out(tmp_path, ["s3"], "--seed", 8)
