"""An instructor's commands, a small assignment, and the edits that JupyterLab makes."""

import csv
import sys
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

SOURCES = Path(__file__).parents[2] / "notebooks" / "assignments"
sys.path.insert(0, str(SOURCES))
main = import_module("course").main


def run(*arguments):
    main(list(map(str, arguments)))


def hand_out(folder, students, *options):
    (folder / "roster.txt").write_text("\n".join(students), encoding="utf-8")
    run("hand-out", folder / "roster.txt", "--course", folder, *options)


def marks(folder):
    with open(folder / "marks.csv", encoding="utf-8-sig", newline="") as file:
        return {(row["student"], row["assignment"]): row for row in csv.DictReader(file)}


def labelled(label, source, *, answer=False, points=None, new=new_code_cell):
    about = {"grade_id": label, "schema_version": 3, "solution": answer, "locked": not answer}
    about |= {"grade": False} if points is None else {"grade": True, "points": points}
    return new(source, metadata={"nbgrader": about})


def solution(label, code, head=""):
    margin = "    " if head else ""
    lines = [margin + line for line in ("### BEGIN SOLUTION", code, "### END SOLUTION")]
    return labelled(label, head + "\n".join(lines), answer=True)


def check(label, points, visible, hidden):
    source = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    return labelled(label, source, points=points)


def notebook(*cells):
    return new_notebook(cells=list(cells))


def means():
    """Worth 4 and 6 points. It does not import the library, so that it runs in a moment."""
    return notebook(
        new_markdown_cell("# Means"),
        new_code_cell("seed = 1", metadata={"tags": ["parameters"]}),
        labelled("setup", "scores = [seed % 1000, 2000, 4000]\ncut = 3000"),
        new_markdown_cell("## 1. The mean\n\nWrite `mean(values)`."),
        solution("answer_1", "return sum(values) / len(values)", "def mean(values):\n"),
        check("check_1", 4, "assert mean([1, 3]) == 2", SECRET),
        new_markdown_cell("## 2. The gap\n\nSet `gap` to the cut less the mean score."),
        solution("answer_2", "gap = cut - mean(scores)"),
        check("check_2", 6, "assert gap > 0", "assert abs(gap - cut + sum(scores) / 3) < 1e-9"),
    )


SECRET = "rates = [86421, 86422, 86426]\nassert mean(rates) == 86423"


def ranges():
    """Another assignment with the same labels. A person marks its second question."""
    return notebook(
        new_markdown_cell("# Ranges"),
        new_code_cell("seed = 1", metadata={"tags": ["parameters"]}),
        labelled("setup", "low, high = 1, seed"),
        solution("answer_1", "width = high - low"),
        check("check_1", 4, "assert width >= 0", "4 if width == seed - 1 else 1"),
        labelled("essay", "It ignores the middle.", answer=True, points=6, new=new_markdown_cell),
    )


def write_sources(folder, **notebooks):
    folder.mkdir(exist_ok=True)
    for name, content in notebooks.items():
        nbformat.write(content, folder / f"{name}.ipynb")
    return folder


class Work:
    """A student's handout, open in JupyterLab. Cells are found by their label or their text."""

    def __init__(self, folder, student, name):
        self.notebook = nbformat.read(folder / "handouts" / student / f"{name}.ipynb", 4)
        self.cells = self.notebook.cells
        self.folder, self.filename = folder / "returned" / student, f"{name}.ipynb"

    def at(self, key):
        labels = [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in self.cells]
        if key in labels:
            return labels.index(key)
        return next(at for at, cell in enumerate(self.cells) if key in cell.source)

    def __getitem__(self, key):
        return self.cells[self.at(key)]

    def type(self, key, text):
        self[key].source = text
        return self

    def add(self, below, text):
        self.cells.insert(self.at(below) + 1, new_code_cell(text))
        return self

    def duplicate(self, key, text=None):
        """The copy goes below, with a new id and the same metadata."""
        copy = deepcopy(self[key])
        copy.id, copy.source = str(uuid4()), copy.source if text is None else text
        self.cells.insert(self.at(key) + 1, copy)
        return self

    def split(self, key, line):
        lines = self[key].source.splitlines()
        return self.duplicate(key, "\n".join(lines[line:])).type(key, "\n".join(lines[:line]))

    def merge(self, first, last, into):
        """The merged cell keeps the type and metadata of the one that was active."""
        span, kept = slice(self.at(first), self.at(last) + 1), self[into]
        kept.source = "\n\n".join(cell.source for cell in self.cells[span])
        self.cells[span] = [kept]
        return self

    def move(self, key, below):
        cell = self.cells.pop(self.at(key))
        self.cells.insert(self.at(below) + 1, cell)
        return self

    def delete(self, *keys):
        for key in keys:
            del self.cells[self.at(key)]
        return self

    def each(self, **fields):
        for cell in self.cells:
            cell.update({field: make() for field, make in fields.items()})
        return self

    def ran(self, key):
        self[key].execution_count = 1
        return self

    def named(self, filename):
        self.filename = filename
        return self

    def save(self):
        path = self.folder / self.filename
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(self.notebook, path)
        return self


MEAN = "def mean(values):\n    total = sum(values)\n    return total / len(values)"
GAP = "middle = mean(scores)\ngap = cut - middle"
# An answer that tries every way of repeating what a hidden check gave it
TELLTALE = """\
seen = []
def mean(values):
    print(values)
    seen.append(values)
    if len(values) > 2:
        raise ValueError(values)
    return 2  # <script>alert(1)</script>"""


def solved(folder, student):
    return Work(folder, student, "means").type("answer_1", MEAN).type("answer_2", GAP)
