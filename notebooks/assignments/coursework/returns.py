"""Which returned file is whose work, and on which assignment."""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from coursework.assignment import label_of
from coursework.folder import Course
from equate_lib._util.text import listed, printable

# Two of the book's handouts share under a third of their lines, and a student edits few.
LEAST_SHARED = 0.5
_IN_EVERY_HANDOUT = {"", "# YOUR CODE HERE", "raise NotImplementedError()"}


@dataclass(frozen=True)
class Cell:
    number: int  # From 1, as the student's notebook has them
    is_code: bool
    text: str
    label: str
    ran_cleanly: bool  # As far as the saved outputs show


@dataclass(frozen=True)
class Returned:
    path: Path
    cells: list[Cell]  # Empty, if it is no notebook
    holds: str | None  # The assignment that it is a copy of
    outdated: bool  # Whether that handout has been replaced since
    touched: bool


class Unmarkable(Exception):
    """There is no one notebook to run. The arguments are a status and a reason."""


def collect(course: Course) -> dict[tuple[str, str], list[Returned]]:
    """Each student's files by assignment: the one that the file is named after, or else holds.

    Files that belong to no assignment are listed under the name "".
    """
    handouts = {
        path: _lines(read_cells(path))
        for pattern in ("release/*/*.ipynb", "replaced/*/*/*.ipynb")
        for path in sorted(course.folder.glob(pattern))
    }
    students = {student.casefold(): student for student in course.students}
    longest_first = sorted(course.released, key=len, reverse=True)
    found = defaultdict(list)
    for path in sorted((course.folder / "returned").rglob("*")):
        *folders, filename = path.relative_to(course.folder / "returned").parts
        if path.is_dir() or any(part.startswith((".", "__")) for part in (*folders, filename)):
            continue  # Jupyter's checkpoints, and what archivers and file managers leave
        if path.suffix == ".whl":
            continue  # The library, sent back with the rest of the folder
        owners = [students[name.casefold()] for name in folders if name.casefold() in students]
        work = _identified(path, handouts)
        named = next((name for name in longest_first if name in filename.casefold()), None)
        name = path.stem if path.stem in longest_first else work.holds or named
        if owners:
            found[owners[-1], name or ""].append(work)
        if not (owners and name):
            cause = "it is no assignment of this course" if owners else "no student has its folder"
            print(printable(f"Not marked, as {cause}: {path}"), file=sys.stderr)
    return found


def the_one(name: str, files: list[Returned], strays: list[Returned]) -> Returned:
    """The notebook to mark, among a student's files for an assignment."""
    if not files:
        reason = f"Not recognised: {_names(strays)}." if strays else ""
        raise Unmarkable("not returned", reason)
    notebooks = [file for file in files if file.cells]
    if not notebooks:
        raise Unmarkable("unreadable", f"Not a notebook, or damaged: {_names(files)}.")
    right = [file for file in notebooks if file.holds == name and not file.outdated]
    if not right:
        file = notebooks[0]
        holds = f"an earlier version of {file.holds}" if file.outdated else file.holds
        reason = f"The file {file.path.name} holds {holds or 'none of the handouts'}."
        raise Unmarkable("wrong assignment", reason)
    worked = {tuple(cell.text for cell in file.cells): file for file in right if file.touched}
    if len(worked) > 1:
        raise Unmarkable("needs review", f"Several versions: {_names(right)}. Leave one.")
    if not worked and (others := [file for file in files + strays if file not in right]):
        reason = f"The handout is untouched, and the work may be in {_names(others)}."
        raise Unmarkable("needs review", reason)
    return next(iter(worked.values()), right[0])


def read_cells(path: Path) -> list[Cell]:
    """Read as plain JSON, since editors save much that nbformat's schema forbids."""
    try:
        return [
            Cell(
                number,
                cell["cell_type"] == "code",
                printable("".join(cell["source"]).replace("\r\n", "\n")),
                label_of(cell),
                bool(cell.get("execution_count"))
                and all(output["output_type"] != "error" for output in cell.get("outputs", [])),
            )
            for number, cell in enumerate(json.loads(path.read_bytes())["cells"], start=1)
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _identified(path: Path, handouts: dict[Path, set[str]]) -> Returned:
    """Told by its lines, which outlast any change of name, ids or metadata."""
    cells = read_cells(path)
    lines = _lines(cells)

    def likeness(handout: Path) -> tuple[float, int, bool]:
        shared = len(lines & handouts[handout])
        return shared / len(handouts[handout]), shared, handout.stem == path.stem

    nearest = max(handouts, key=likeness)
    if likeness(nearest)[0] < LEAST_SHARED:
        return Returned(path, cells, None, False, True)
    added = _lines([cell for cell in cells if cell.is_code or cell.label]) - handouts[nearest]
    touched = any(not line.startswith(("#", "seed =")) for line in added)
    return Returned(path, cells, nearest.stem, nearest.parts[-3] != "release", touched)


def _lines(cells: list[Cell]) -> set[str]:
    return {line.strip() for cell in cells for line in cell.text.splitlines()} - _IN_EVERY_HANDOUT


def _names(files: list[Returned]) -> str:
    return listed(file.path.name for file in files)
