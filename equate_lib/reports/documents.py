"""A report as PDF or Word, with the optional extra `documents`."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from equate_lib._util.resources import bundled
from equate_lib._util.text import public, with_text
from equate_lib.errors import InputError, Setting
from equate_lib.reports.blocks import Block, Figure, Heading, Table, Text

_MODULES = {"pdf": "typst", "docx": "docx"}


def require_tools(formats: Iterable[str]) -> None:
    """Refuse, before any work is done, a format whose package is missing."""
    for name in formats:
        if name in _MODULES and find_spec(_MODULES[name]) is None:
            raise InputError(
                f"A {name} report needs the optional extra 'documents'. Add it with "
                "`pip install typst python-docx`, or print report.html from a browser."
            )


def pdf(title: str, blocks: Sequence[Block]) -> bytes:
    """Typeset by a fixed Typst program, which reads all the text as data."""
    import typst

    with TemporaryDirectory() as name:
        folder = Path(name)
        content = []
        for i, block in enumerate(blocks):
            fields = {name: value for name, value in vars(block).items() if name != "frame"}
            if isinstance(block, Figure):
                (folder / f"{i}.png").write_bytes(block.png)
                fields["png"] = f"{i}.png"
            elif isinstance(block, Table):
                fields["shares"] = _column_shares(block)
            content.append({"kind": type(block).__name__} | fields)
        document = with_text(public, {"title": title, "blocks": content})
        (folder / "report.json").write_text(json.dumps(document), encoding="utf-8")
        program = folder / "report.typ"
        program.write_bytes(bundled("notebooks", "templates", "report.typ").read_bytes())
        try:
            # This archival standard also forbids the boxes that stand for letters without a font.
            return typst.compile(str(program), root=name, pdf_standards=["a-2b"])
        except RuntimeError as error:
            raise InputError(
                f"The PDF could not be typeset: {error}. Install a font with all the letters of "
                "your titles and item names, such as Noto, or leave pdf out of ",
                Setting("formats"),
            ) from error


def docx(title: str, blocks: Sequence[Block]) -> bytes:
    """A Word document in the standard styles, so that a house template can restyle it."""
    from docx import Document
    from docx.shared import Mm, Pt

    document = Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = public(title)[:255], "", ""
    properties.created = properties.modified = datetime.now(UTC)
    properties.last_modified_by = ""
    sheet = document.sections[0]
    sheet.page_width, sheet.page_height = Mm(210), Mm(297)
    sheet.left_margin = sheet.right_margin = sheet.top_margin = sheet.bottom_margin = Mm(20)
    document.styles["Normal"].font.size = Pt(10)
    document.styles["Normal"].paragraph_format.space_after = Pt(6)
    for name, size, after in (("Cell", 8.5, 0), ("Dense", 7, 0), ("Checksum", 8.5, 6)):
        style = document.styles.add_style(name, 1)
        style.font.size, style.paragraph_format.space_after = Pt(size), Pt(after)
    for block in blocks:
        if isinstance(block, Heading):
            heading = document.add_heading(public(block.text), block.level - 1)
            heading.paragraph_format.page_break_before = block.new_page
        elif isinstance(block, Text):
            styles = {"warning": "List Bullet", "code": "macro", "small": "Quote"}
            styles["checksum"] = "Checksum"
            paragraph = document.add_paragraph(style=styles.get(block.style))
            if block.lead:
                gap = "\n" if block.style == "checksum" else " "
                paragraph.add_run(public(block.lead) + gap).bold = True
            paragraph.add_run(public(block.text))
        elif isinstance(block, Table):
            _word_table(document, block)
        else:
            picture = document.add_picture(BytesIO(block.png), width=Mm(115))
            picture._inline.docPr.set("descr", public(block.alt))
            document.paragraphs[-1].paragraph_format.keep_with_next = True
            document.add_paragraph(public(block.caption), style="Caption")
    content = BytesIO()
    document.save(content)
    return content.getvalue()


def _column_shares(table: Table) -> list[float]:
    needs = [1 if table.form else letters + 4 for letters in table.least_letters()]
    return [need / sum(needs) for need in needs]


def _word_table(document: Any, table: Table) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Mm

    if table.caption:
        caption = document.add_paragraph(public(table.caption), style="Caption")
        caption.paragraph_format.keep_with_next = True
    grid = document.add_table(0, len(table.header), style="Table Grid")
    grid.autofit = False
    sheet = document.sections[0]
    width = sheet.page_width - sheet.left_margin - sheet.right_margin
    for column, share in zip(grid.columns, _column_shares(table), strict=True):
        column.width = round(width * share)
    style = "Dense" if len(table.header) > 9 else "Cell"
    for i, texts in enumerate((table.header, *table.rows), start=-1):
        row = grid.add_row()
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
        if i < 0:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        elif table.form:
            row.height = Mm(10)
        for cell, text, numeric in zip(row.cells, texts, table.numeric, strict=True):
            paragraph = cell.paragraphs[0]
            # Setting a style by name searches all styles, which takes seconds on long tables.
            paragraph._p.style = style
            if numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            run = paragraph.add_run(public(text))
            if i < 0 or i in table.marked:
                run.bold = True
    document.add_paragraph(style="Cell")
