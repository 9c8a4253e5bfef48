"""The notebook from which feedback is made. It starts from the handout, so has nothing hidden."""

from collections import defaultdict
from copy import deepcopy
from textwrap import indent

import nbformat
from nbgrader.utils import is_solution

from coursework.assignment import Assignment, label_of
from coursework.returns import Cell
from coursework.verdict import Verdict

STAMP = "built_from_handout"


def marked_copy(
    assignment: Assignment, cells: list[Cell], verdict: Verdict, final: bool
) -> nbformat.NotebookNode:
    """The handout, with the student's answers in place and a sentence under each check."""
    notebook = deepcopy(assignment.handout)
    notebook.metadata[STAMP] = True
    answers = _by_answer(assignment, cells)
    for cell in notebook.cells:
        label = label_of(cell)
        if is_solution(cell) and cell.cell_type == "code":
            cell.source = "\n\n".join(theirs.text for theirs in answers[label])
            for kind in {verdict.errors.get(theirs.number) for theirs in answers[label]} - {None}:
                cell.outputs.append(_said(f"This code stopped with {kind}.", "stderr"))
        elif is_solution(cell):  # Indented, so that it is shown as typed and never as HTML
            written = "\n\n".join(theirs.text for theirs in cells if theirs.label == label)
            cell.source = indent(written, "    ")
        elif label in verdict.outcomes:
            error = verdict.outcomes[label]["error"]
            cell.outputs = [_said(_failure(error), "stderr") if error else _said("Passed.")]
    if not final:
        warning = "**Not a mark.** The points on this page await your instructor's review."
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(warning))
    return notebook


def _by_answer(assignment: Assignment, cells: list[Cell]) -> dict[str, list[Cell]]:
    """The student's code. A cell that they added goes with the question that it stands under."""
    labels = [part.label for part in assignment.having("answer")]
    under = {part.label: part.label for part in assignment.having("answer")}
    for at, cell in enumerate(assignment.handout.cells):
        below = (label_of(other) for other in assignment.handout.cells[at:])
        if cell.cell_type == "markdown" and (label := next(filter(labels.__contains__, below), "")):
            under[cell.source] = label
    theirs_too = {part.shown.strip() for part in assignment.parts if part.role != "answer"}
    answers, current = defaultdict(list), next(iter(labels), "")
    for cell in cells:
        current = under.get(cell.label) or under.get(cell.text, current)
        ours = cell.text.strip() in theirs_too or cell.text.startswith("# Parameters\nseed")
        if not ours and (cell.is_code or cell.label in labels):
            answers[current].append(cell)
    return answers


def _failure(error: dict) -> str:
    if error["kind"] == "NotImplementedError":
        return "Not passed: this answer, or one that it needs, is missing."
    what = "gave a wrong result" if error["kind"] == "AssertionError" else f"raised {error['kind']}"
    where = f"at this line:\n    {error['line']}" if error["line"] else "in a hidden check."
    return f"Not passed: your answer {what} {where}"


def _said(text: str, stream: str = "stdout") -> nbformat.NotebookNode:
    return nbformat.v4.new_output("stream", name=stream, text=text + "\n")
