"""How two files read, whether or not they can be used yet."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from equate_lib.errors import InputError, Setting
from equate_lib.reading.accounts import account_of, how_it_was_read
from equate_lib.reading.exam import finish
from equate_lib.reading.sheet import as_spreadsheet_text, sheet_frame
from equate_lib.reading.steps import draft_exam
from equate_lib.settings.reading import FileOptions

_LAST_PROPOSAL = ".equate-lib-proposal"


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What is known of an exam's files, and what is not.

    Attributes:
        sheet: The proposed item sheet, with a question mark in each cell that is open.
        findings: How the files read, in words.
        questions: What must be settled before they can be used.
    """

    sheet: pd.DataFrame
    findings: tuple[str, ...]
    questions: tuple[InputError, ...]

    def text(self, spell: Callable[[Setting], str] = str) -> str:
        asked = [f"{n}. {own.text(spell)}" for n, own in enumerate(self.questions, start=1)]
        verdict = "Open questions:" if asked else "No question is open."
        return "\n\n".join([*self.findings, verdict, *asked])

    def write(self, folder: str | Path) -> Path:
        """Save the sheet as items.csv, or under the next free name if that has been edited."""
        text = as_spreadsheet_text(self.sheet).to_csv(index=False, lineterminator="\n")
        content, last = (
            text.encode("utf-8" if text.isascii() else "utf-8-sig"),
            Path(folder, _LAST_PROPOSAL),
        )
        last.parent.mkdir(parents=True, exist_ok=True)
        ours = content, last.read_bytes() if last.exists() else b""
        paths = (Path(folder, "items.csv" if n == 1 else f"items-{n}.csv") for n in count(1))
        path = next(path for path in paths if not path.exists() or path.read_bytes() in ours)
        path.write_bytes(content)
        last.write_bytes(content)
        return path

    def __repr__(self) -> str:
        return self.text()


def inspect_exam(
    new: Any, old: Any = None, *, anchor: str | None = None, **options: Any
) -> Inspection:
    """Say how the files read, and propose an item sheet. The arguments are those of `read_exam`.

    Returns the `sheet`, the `findings` and the open `questions`; `write` saves the sheet. Raises
    InputError only if a setting is wrong, or if neither file can be opened as a table.

    >>> scores = pd.DataFrame({"total": [1, 2, 4], "anchor": [0, 1, 2]})
    >>> found = inspect_exam(scores, scores[::-1], anchor="internal")
    >>> found.sheet["role"].tolist(), found.questions[0].settings[0].name
    (['total', 'anchor_total', 'total', 'anchor_total'], 'max_scores')
    """
    draft = draft_exam(new, old, FileOptions.for_both(options | {"anchor": anchor}))
    if not draft.forms:
        finish(draft)
    findings = [how_it_was_read(f, account_of(f)).message for f in draft.forms]
    if not draft.open_questions:
        with draft.asking():
            data = finish(draft).data
            findings = [note.message if note.level == "info" else str(note) for note in data.notes]
            tops = zip(("form X", "form Y", "the anchor"), data.max_scores, strict=True)
            most = ", ".join(f"{top:g} on {name}" for name, top in tops if top)
            findings.append(f"The most possible is {most}, in steps of {data.step:g}.")
    return Inspection(sheet_frame(draft.forms), tuple(findings), tuple(draft.open_questions))
