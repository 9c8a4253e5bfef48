"""A student's notebook, however it was edited, as steps for the runner.

The student's cells run from the top, as in Jupyter. The checks come from the source, and are
tried between those cells.
"""

import re
from dataclasses import replace

from coursework.assignment import Assignment, Part, defined
from coursework.returns import Cell

_SEED = re.compile(r"^seed *(: *\w+ *)?= *\w+ *(#.*)?$", re.MULTILINE)
# An install would change the environment in which the rest of the class is marked.
_INSTALL = re.compile(r"^([ \t]*)[!%].*\b(pip3?|conda|mamba)\b.*install\b.*", re.MULTILINE)


def own_cells(assignment: Assignment, cells: list[Cell]) -> list[Cell]:
    """The code cells, with what splitting and merging broke put right."""
    prose = [cell.source for cell in assignment.handout.cells if cell.cell_type == "markdown"]
    code: list[Cell] = []
    for cell in (cell for cell in cells if cell.is_code):
        text = cell.text
        for passage in prose:  # A question's text, merged into the code
            text = f"\n{text}\n".replace(f"\n{passage}\n", "\n\n")[1:-1]
        if code and cell.label == code[-1].label != "" and re.match(r"\s*?^[ \t]+\S", text, re.M):
            # A cell split inside a function or loop
            code[-1] = replace(code[-1], text=f"{code[-1].text}\n{text}")
        else:
            code.append(replace(cell, text=text))
    # An empty answer left beside the real one would overwrite it.
    stubs = {part.shown.strip() for part in assignment.having("answer")}
    answered = set().union(*(defined(cell.text) for cell in code if cell.text.strip() not in stubs))
    return [
        cell for cell in code if not (cell.text.strip() in stubs and defined(cell.text) & answered)
    ]


def seeded(code: str, seed: int) -> str:
    return _SEED.sub(f"seed = {seed}", code)


def steps_for(assignment: Assignment, cells: list[Cell], seed: int) -> list[dict]:
    """Each step runs some code as the student's `cell`, or tries a `check`.

    A check `counts` where its question ends, before later work can reuse a name. It is also tried
    on every other version of the answer, so that a right one is never overlooked.
    """
    given = {part.label: part for part in assignment.having("given") if part.label}
    answers = {part.label for part in assignment.having("answer")}
    checks = assignment.having("check")
    visible = {check.shown.strip() for check in checks}
    steps: list[dict] = [{"cell": 0, "code": f"seed = {seed}"}]
    for part in assignment.parts:  # In case the student's copy has lost the setup
        if part.role != "given":
            break
        steps.append({"cell": 0, "code": seeded(part.code, seed)})

    def labels(check: Part) -> set[str]:
        return {check.label, *assignment.answers_for(check)}

    ends = {check.label: cell for cell in cells for check in checks if cell.label in labels(check)}
    for cell in cells:
        if cell.text.strip() not in visible:
            code = cell.text if cell.label in answers else seeded(cell.text, seed)
            steps.append({"cell": cell.number, "code": _INSTALL.sub(r"\1pass", code)})
        if cell.label in given and cell.text.strip() != given[cell.label].code.strip():
            steps.append({"cell": 0, "code": seeded(given[cell.label].code, seed)})
        names = defined(cell.text)
        for check in checks:
            counts = cell is ends.get(check.label)
            if counts or names & set(check.asks) or cell.label in labels(check):
                steps.append({"check": check.label, "counts": counts})
    return steps
