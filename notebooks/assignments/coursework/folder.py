"""A course's folder: its record, each student's seeds, and nbgrader's files."""

import hashlib
import os
import sysconfig
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nbformat
from nbgrader.api import Gradebook
from traitlets.config import Config, PyFileConfigLoader

from equate_lib._util.text import suggest
from equate_lib.errors import InputError
from equate_lib.storage import read_document, write_document, write_whole

FORMAT_VERSION = 1
CONFIG = "c = get_config()\nc.Execute.timeout = 120\n"


@dataclass(frozen=True)
class Course:
    folder: Path
    seed: int
    students: list[str]

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / "course.json").exists():
            raise InputError(f"{folder} is not a course: hand-out has not been run for it.")
        record = read_document(folder / "course.json", "course", FORMAT_VERSION)
        return cls(folder, record["seed"], record["students"])

    def save(self) -> None:
        (self.folder / "returned").mkdir(parents=True, exist_ok=True)
        record = {"seed": self.seed, "students": self.students}
        write_document(self.folder / "course.json", "course", FORMAT_VERSION, record)
        if not (self.folder / "nbgrader_config.py").exists():
            write_whole(self.folder / "nbgrader_config.py", CONFIG)

    @property
    def released(self) -> list[str]:
        """The assignments that have been handed out."""
        return sorted(path.stem for path in self.folder.glob("release/*/*.ipynb"))

    def notebook(self, stage: str, name: str, student: str = "") -> Path:
        """Where nbgrader keeps an assignment at the stage source, release or autograded."""
        return self.folder / stage / student / name / f"{name}.ipynb"

    def seed_for(self, student: str, name: str) -> int:
        digest = hashlib.sha256(f"{self.seed}/{student}/{name}".encode()).digest()
        return int.from_bytes(digest[:4], "big")

    @property
    def config(self) -> Config:
        path = self.folder / "nbgrader_config.py"
        return PyFileConfigLoader(str(path)).load_config() if path.exists() else Config()

    @property
    def database(self) -> str:
        return f"sqlite:///{self.folder.resolve() / 'gradebook.db'}"

    def gradebook(self) -> Gradebook:
        # nbgrader looks for the program alembic on the PATH, where only activation puts it.
        path = os.environ.get("PATH", "")
        if not path.startswith(scripts := sysconfig.get_path("scripts")):
            os.environ["PATH"] = scripts + os.pathsep + path
        # SQLAlchemy remarks on the order in which nbgrader stores a submission.
        warnings.filterwarnings("ignore", "Object of type .* not in session")
        return Gradebook(self.database)


def chosen(names: list[str] | None, available: Iterable[str]) -> list[str]:
    """The assignments that --assignment names, or else all."""
    available = sorted(available)
    if not available:
        raise InputError("No assignment has been handed out.")
    stems = [Path(name).name.removesuffix(".ipynb") for name in names or available]
    for stem in stems:
        if stem not in available:
            raise InputError(f"There is no assignment {stem!r}. {suggest(stem, available)}")
    return sorted(set(stems))


def write_notebook(path: Path, notebook: nbformat.NotebookNode) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, nbformat.writes(notebook))
