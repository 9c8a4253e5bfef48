"""Holds, decisions, findings and remarks as paragraphs, each with the code that looks it up."""

from collections.abc import Iterator

from equate_lib._util.text import listed
from equate_lib.notes import Note
from equate_lib.reports.analysis import Analysis
from equate_lib.reports.blocks import Block, Heading, Text
from equate_lib.reports.wording import coded


def open_holds(a: Analysis) -> list[Text]:
    return [Text(f"{hold.message} [{hold.name}]", "Held.", "warning") for hold in a.held]


def decisions(a: Analysis) -> list[Text]:
    """Whatever a person decided about the items and the holds."""
    texts = [
        Text(f"{hold.evidence} The reason given: “{hold.reason}” [{hold.name}]", "Accepted.")
        for hold in a.holds
        if hold.reason is not None
    ]
    for role in ("withdrawn", "credited"):
        for form, answers in a.answers.items():
            if items := ", ".join(answers.sheet.index[answers.sheet.role == role]):
                texts.append(Text(f"{items}.", f"{role.capitalize()} on the {form} form:"))
    if a.settings.drop_items:
        texts.append(Text(f"{', '.join(a.settings.drop_items)}.", "Taken out of the anchor:"))
    return texts


def warning(note: Note) -> Text:
    return Text(coded(note), style="warning")


def overflow(notes: list[Note]) -> Text:
    codes = listed(dict.fromkeys(note.code for note in notes), 8)
    return Text(f"See “Every message” for {codes}.", f"And {len(notes)} more.", "warning")


def messages(a: Analysis) -> Iterator[Block]:
    yield Heading("Every message")
    text = "The manual's page “Holds and findings” explains each code in square brackets."
    yield Text(text, style="small")
    remarks = [note for note in a.notes if note.level == "info" and note.code != "file_read"]
    groups = {
        "Holds": open_holds(a),
        "Decisions": decisions(a),
        "Warnings": list(map(warning, a.warnings)),
        "For the record": [Text(coded(note), style="small") for note in remarks],
    }
    for name, texts in groups.items():
        if texts:
            yield Heading(name, level=3)
            yield from texts
