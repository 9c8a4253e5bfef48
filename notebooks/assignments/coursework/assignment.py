"""What each cell of an assignment is for, and which of a student's names the checks ask for."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbgrader.utils import is_grade, is_solution

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_SCOPES = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(frozen=True)
class Part:
    """A code cell of the source: "given" to the student, an "answer", or a "check"."""

    role: str
    label: str  # nbgrader's grade_id
    code: str
    shown: str  # The code in the handout
    points: float
    asks: list[str]  # The names that an answer defines for later cells, or a check reads


@dataclass(frozen=True)
class Assignment:
    name: str
    handout: nbformat.NotebookNode
    parts: list[Part]

    @classmethod
    def of(cls, name: str, source: nbformat.NotebookNode, handout: nbformat.NotebookNode) -> Self:
        cells = [cell for cell in source.cells if cell.cell_type == "code"]
        shown = [cell.source for cell in handout.cells if cell.cell_type == "code"]
        parts, asked = [], set[str]()
        for at, (cell, visible) in enumerate(zip(cells, shown, strict=True)):
            if is_solution(cell):
                later = (used(other.source) for other in cells[at:] if not is_solution(other))
                role, asks = "answer", defined(cell.source) & set().union(*later)
                asked |= asks
            else:
                role, asks = "check" if is_grade(cell) else "given", used(cell.source) & asked
            points = cell.metadata.nbgrader.points if role == "check" else 0
            parts.append(Part(role, label_of(cell), cell.source, visible, points, sorted(asks)))
        return cls(name, handout, parts)

    def having(self, role: str) -> list[Part]:
        return [part for part in self.parts if part.role == role]

    def answers_for(self, check: Part) -> list[str]:
        """The labels of the answer cells that belong to a check: the last run of them above it."""
        labels: list[str] = []
        for part in reversed(self.parts[: self.parts.index(check)]):
            if part.role == "answer":
                labels.append(part.label)
            elif part.role == "check" and labels:
                break
        return labels


def label_of(cell: dict) -> str:
    return str(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id", ""))


def used(code: str) -> set[str]:
    return {node.id for node in ast.walk(_parsed(code)) if isinstance(node, ast.Name)}


def defined(code: str) -> set[str]:
    """The variables, functions and classes that a cell leaves behind."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, _SCOPES):
            for child in ast.iter_child_nodes(node):
                yield from names(child)

    return set(names(_parsed(code)))


def _parsed(code: str) -> ast.Module:
    try:
        return ast.parse(TransformerManager().transform_cell(code))
    except (SyntaxError, ValueError):
        return ast.parse("")  # Running the cell reports it.
