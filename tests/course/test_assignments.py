"""Every assignment in notebooks/assignments/, handed out and marked."""

import ast
import re
from types import CodeType

import nbformat
import pytest

from tests.course.classroom import SOURCES, Work, hand_out, marks, run

NAMES = sorted(path.stem for path in SOURCES.glob("*.ipynb"))


def source_cells(name, kind):
    cells = nbformat.read(SOURCES / f"{name}.ipynb", 4).cells
    return {
        cell.metadata.nbgrader.grade_id: cell.source
        for cell in cells
        if cell.metadata.get("nbgrader", {}).get(kind)
    }


def names_in(cells, context):
    nodes = ast.walk(ast.parse("\n".join(cells.values())))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def globals_of_functions(code):
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    functions = [function for function in inner if not function.co_name.startswith("<")]
    return {name for f in functions for name in {*f.co_names, *globals_of_functions(f)}}


def solve_with_the_checks_names(work, name):
    """The model answers, by a student who also uses every name that the checks set or read."""
    answers, checks = source_cells(name, "solution"), source_cells(name, "grade")
    code = compile("\n".join(answers.values()), name, "exec")
    functions = {constant.co_name for constant in code.co_consts if isinstance(constant, CodeType)}
    needed = names_in(answers, ast.Store) | functions | globals_of_functions(code)
    mine = names_in(checks, ast.Store) - needed - names_in(answers, ast.Load)
    spoiled = names_in(checks, ast.Load) - needed
    assert spoiled
    work.add("setup", "".join(f"{variable} = 'mine'\n" for variable in mine))
    intact = "".join(f"assert {variable} == 'mine'\n" for variable in mine)
    for label, answer in answers.items():
        work.type(label, intact + answer)
    work[label].source += "".join(f"\n{variable} = None" for variable in spoiled)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    hand_out(folder, ["solved", "blank"], "--seed", 7)
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_a_handout_says_how_to_install_and_holds_nothing_hidden(course, name):
    source = "\n".join(cell.source for cell in nbformat.read(SOURCES / f"{name}.ipynb", 4).cells)
    handout = Work(course, "blank", name)
    shown = {line.strip() for cell in handout.cells for line in cell.source.splitlines()}
    secrets = re.findall(r"### BEGIN [A-Z ]+\n(.*?)### END", source, flags=re.DOTALL)
    assert len(secrets) >= 6
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    assert not {line for line in lines & shown if len(line) > 10}
    assert not any(cell.get("outputs") for cell in handout.cells)
    assert "pip install jupyterlab equate_lib" in handout.cells[1].source


def test_every_handout_has_its_own_seed(course):
    handouts = [Work(course, student, name) for student in ("solved", "blank") for name in NAMES]
    assert len({handout["# Parameters"].source for handout in handouts}) == 2 * len(NAMES) >= 8


@pytest.mark.parametrize("name", NAMES)
def test_the_solution_gets_full_marks_whatever_its_variables_and_a_blank_none(course, name):
    work = Work(course, "solved", name)
    solve_with_the_checks_names(work, name)
    work.save()
    Work(course, "blank", name).save()
    run("mark", "--course", course, "--assignment", name)
    for student, points in {"solved": "10.0", "blank": "0.0"}.items():
        row = marks(course)[student, name]
        assert (row["points"], row["out_of"], row["status"]) == (points, "10.0", "marked"), row
