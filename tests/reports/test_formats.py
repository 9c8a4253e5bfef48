"""Users' text stays text in every kind of file."""

import shutil
import subprocess
from html.parser import HTMLParser
from io import BytesIO

import openpyxl
import pandas as pd
import pytest

from equate_lib import LEARNERS, InputError
from equate_lib.plots import method_style
from equate_lib.plots.pictures import png
from equate_lib.reports import Report, documents, web
from equate_lib.reports.blocks import Figure, Heading, Table, Text
from equate_lib.reports.spreadsheets import csv_file, workbook
from equate_lib.reports.wording import figure

AWKWARD = """<b>"A" & 'B'</b> *x* $y_$ #panic() \\q `z`"""


@pytest.fixture(scope="module")
def blocks():
    picture, _ = png(lambda ax: ax.set_title(f"{AWKWARD} 試験"))
    table = Table.of(AWKWARD, pd.DataFrame({"a": [AWKWARD]}), {"a": AWKWARD})
    return [
        Heading(AWKWARD, level=1),
        Text(f"{AWKWARD} \x00 ada@example.org", AWKWARD),
        table,
        Figure(picture, AWKWARD, AWKWARD),
    ]


def test_html(blocks):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(web.page(AWKWARD, blocks))
    assert sum(AWKWARD in text for text in texts) == 8
    assert not {"b", "script", "link"} & {tag for tag, _ in tags}
    assert dict(tags)["img"]["alt"] == AWKWARD
    assert "example.org" not in "".join(texts)
    assert "mathjax_ignore" in web.Section(tuple(blocks))._repr_html_()


def test_word(blocks):
    docx = pytest.importorskip("docx")
    document = docx.Document(BytesIO(documents.docx(AWKWARD, blocks)))
    assert document.paragraphs[0].text == document.tables[0].cell(1, 0).text == AWKWARD
    assert "example.org" not in document.paragraphs[1].text
    assert len(document.inline_shapes) == 1


def test_pdf(blocks):
    pytest.importorskip("typst")
    content = documents.pdf(AWKWARD, blocks)
    assert content.startswith(b"%PDF")
    if shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "-", "-"], input=content, capture_output=True).stdout
        assert text.decode().count(AWKWARD) == 8
        assert b"example.org" not in text


def test_a_whole_report_in_every_format(exam, tmp_path):
    pytest.importorskip("typst")
    docx = pytest.importorskip("docx")
    Report(**exam, cut="pass=11,merit=15", formats="pdf,docx").write(tmp_path)
    tables = docx.Document(tmp_path / "report.docx").tables
    assert len(tables) == (tmp_path / "report.html").read_text("utf-8").count("<table")
    assert tables[-1].cell(0, 2).text == "Signature"
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Subtype/Image") >= 4


def test_a_missing_extra_is_named_before_any_work(exam, monkeypatch):
    monkeypatch.setattr(documents, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="extra 'documents'"):
        Report(**exam | {"new": "lost.csv"}, formats="pdf")


def test_spreadsheets_hold_no_formulas():
    ids = ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "#N/A", "007", "-9", "Zoë"]
    frame = pd.DataFrame({"=id": ids, "score": -0.5})
    sheet = openpyxl.load_workbook(BytesIO(workbook({"candidates": frame}))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (v, "s") for v in ["=id", *ids]
    ]
    text = pd.read_csv(BytesIO(csv_file(frame)), keep_default_na=False)
    assert text["'=id"].tolist() == [f"'{v}" for v in ids[:5]] + ids[5:]
    assert (text.score == -0.5).all()


def test_a_checksum_can_be_copied_from_the_pdf():
    pytest.importorskip("typst")
    if not shutil.which("pdftotext"):
        pytest.skip("Reading a PDF needs pdftotext.")
    digest = "0123456789abcdff" * 4
    content = documents.pdf("Title", [Text(digest, "a long file name " * 5, "checksum")])
    text = subprocess.run(["pdftotext", "-", "-"], input=content, capture_output=True).stdout
    assert digest in text.decode().splitlines()


def test_a_letter_that_no_font_has_never_becomes_a_box():
    names = ["Zoë", "解剖 1", "解剖 2", "解剖 1"]
    shown = figure(lambda ax: [ax.annotate(name, (0, 0)) for name in names], "Items.", "")
    assert shown.caption == "Items. [1] is 解剖 1. [2] is 解剖 2."
    pytest.importorskip("typst")
    with pytest.raises(InputError, match="Install a font"):
        documents.pdf("Title", [Text("\u0378 is no letter yet")])


def test_no_two_curves_differ_by_colour_alone():
    lines = []

    def draw(ax):
        for name in (*LEARNERS, "levine_linear", "irt_true_score", "3e", "3e_plus", "identity"):
            lines.extend(ax.plot([0, 1, 2], **method_style(name)))

    png(draw)
    assert len({(line.get_linestyle(), line.get_marker()) for line in lines}) == len(lines)


def test_a_workbook_shows_its_text_and_keeps_every_digit():
    frame = pd.DataFrame({"id": ["a.long.address@example.org"], "equated": [1 / 3]})
    sheet = openpyxl.load_workbook(BytesIO(workbook({"candidates": frame}))).active
    assert sheet.column_dimensions["A"].width > len(frame.id[0])
    assert (sheet["B2"].value, sheet["B2"].number_format) == (1 / 3, "0.0000")
