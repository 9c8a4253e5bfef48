"""One exam, saved in many ways, gives one conversion."""

import bz2
import gzip
import hashlib
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from tests.expected import SAME_EXAM_TUCKER

POSITIONS = "3,6,9,12,15,18"
NEW = ["scores.csv", "items.csv", "long.csv", "moodle.csv", "canvas.csv", "letters.dat"]


@pytest.mark.parametrize("old", ["old_scores.csv", "old_items.csv"])
@pytest.mark.parametrize("new", [*NEW, "workbook.xlsx"])
def test_every_new_file_against_either_old_file(exam, read, new, old):
    options = {"new_key": exam / "new_key.txt"} if new == "letters.dat" else {}
    if new in ("moodle.csv", "canvas.csv", "letters.dat"):
        options["anchor_items"] = POSITIONS
    elif (new == "scores.csv") != (old == "old_scores.csv"):
        options["anchor_items"] = "A*"
    reading = read(exam / f"new_{new}", old, **options)
    equated = eq.equate(reading.data, "tucker_linear").equated[[5, 10, 15]]
    np.testing.assert_allclose(equated, SAME_EXAM_TUCKER, atol=1e-6)
    content = (exam / f"new_{new}").read_bytes()
    assert reading.files[0].sha256 == hashlib.sha256(content).hexdigest()
    assert reading.files[0].read == (84 if "xlsx" in new else len(content.splitlines()))


def test_moodle_rows_are_accounted_for(exam, read):
    account = read(exam / "new_moodle.csv", anchor_items=POSITIONS).files[0]
    assert (account.layout, account.used) == ("moodle", 80)
    assert account.left_out == {"header": (1,), "not finished": (33,), "averages or totals": (83,)}
    assert account.to_frame()["rows"].sum() == 83


def test_workbook_rows_and_columns_are_accounted_for(exam, read):
    account = read(exam / "new_workbook.xlsx").files[0]
    lines = {"title": (1,), "empty": (2,), "header": (3,), "averages or totals": (84,)}
    assert account.left_out == lines
    assert (account.columns["id"], account.columns["total"]) == (("Student",), ("Total",))


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("results.csv", content)
    return buffer.getvalue()


def text(d, **options):
    return d.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def as_floats(d):
    return d.astype(dict.fromkeys(d.columns[1:], float))


def with_row(d, label, values):
    return text(d) + ",".join([label, *(f"{value:g}" for value in values)]) + "\n"


def with_names(d):
    return d.assign(Name=[f"Zoë Müller; Jr, {n}" for n in range(len(d))])


SAVINGS = {
    "semicolons and decimal commas": lambda d: text(as_floats(d), sep=";", decimal=","),
    "quoted decimal commas": lambda d: text(as_floats(d), decimal=","),
    "tabs": lambda d: text(with_names(d), sep="\t"),
    "bars": lambda d: text(d, sep="|"),
    "aligned with spaces": lambda d: d.to_string(index=False),
    "separator line": lambda d: "sep=;\n" + text(d, sep=";"),
    "utf-16": lambda d: text(with_names(d), sep="\t").encode("utf-16"),
    "utf-16 unmarked": lambda d: text(d).encode("utf-16-be"),
    "windows": lambda d: text(with_names(d), lineterminator="\r\n").encode("cp1252") + b"\x1a",
    "old mac": lambda d: text(d, lineterminator="\r"),
    "titles": lambda d: "Surgery, final\nExported:,2026\nCandidates,80\n\n" + text(d, sep=","),
    "titles over semicolons": lambda d: "Surgery, final, 2026\n" + text(d, sep=";"),
    "comments and footer": lambda d: "# a, b\n" + text(d) + "\nPrinted by the exam office\n",
    "empty rows": lambda d: text(d).replace("\nC04", "\n,,\n\nC04"),
    "repeated header": lambda d: text(d[:40]) + text(d[40:]),
    "averages": lambda d: with_row(d, "Class average", d.iloc[:, 1:].mean()),
    "averages in Polish": lambda d: with_row(d, "Średnia", d.iloc[:, 1:].mean().round(2)),
    "sums, unlabelled": lambda d: with_row(d, "", d.iloc[:, 1:].sum()),
    "pandas row names": lambda d: text(d, index=True),
    "R row names": lambda d: text(d.iloc[:, 1:], index=True, index_label=False, sep=" "),
    "R row names beside ids": lambda d: text(d, index=True, index_label=False, sep="\t"),
    "R row names read back": lambda d: text(d, index=True, index_label="X"),
    "upper case": lambda d: text(d.rename(columns=lambda name: f" {name.upper()} ")),
    "no ids": lambda d: text(d.iloc[:, 1:]),
    "numeric ids": lambda d: text(d.assign(id=range(1, 81))),
    "extra columns": lambda d: text(d.assign(Born=2003, sex=["F", "M"] * 40, Sat="3 June")),
    "notes of two lines": lambda d: text(d.assign(notes="late,\nbut seated")),
    "trailing separators": lambda d: text(d).replace("\n", ",\n"),
    "reversed": lambda d: text(d.iloc[::-1, ::-1]),
    "gzip": lambda d: gzip.compress(text(d).encode()),
    "bzip2": lambda d: bz2.compress(text(d).encode()),
    "xz": lambda d: lzma.compress(text(d).encode(), preset=0),
    "zip": lambda d: zipped(text(d)),
}


@pytest.mark.parametrize("kind", ["scores", "items"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_as_people_save_it(frame, save, read, assert_same_exam, kind, saving):
    reading = read(save(SAVINGS[saving](frame(f"new_{kind}"))), f"old_{kind}.csv")
    assert_same_exam(reading)
    assert reading.files[0].used == 80


@pytest.mark.parametrize("kind", ["scores", "items"])
@pytest.mark.parametrize("label", ["Max", ""])
def test_a_row_of_full_marks_is_asked_about(frame, save, read, assert_same_exam, kind, label):
    rows = frame(f"new_{kind}")
    path = save(with_row(rows, label, rows.iloc[:, 1:].max()))
    with pytest.raises(eq.InputError, match="new_ignore_lines=82"):
        read(path, f"old_{kind}.csv")
    assert_same_exam(read(path, f"old_{kind}.csv", new_ignore_lines=82))


@pytest.mark.parametrize(
    "names",
    [
        ("Student ID", "Total Score", "Anchor Score"),
        ("candidate", "raw_score", "common items"),
        ("ID", "totalScore", "anchorTotal"),
        ("Nr", "Gesamt", "Anker"),
        ("id", "X", "V"),
    ],
)
def test_usual_headers(frame, save, read, assert_same_exam, names):
    scores = frame("new_scores").set_axis(names, axis=1)
    scores["Score %"] = scores.iloc[:, 1] * 5
    assert_same_exam(read(save(scores), "old_scores.csv"))


def test_frequency_tables(frame, save, read, samples, assert_same_exam):
    counts = frame("new_scores").groupby(["total", "anchor"]).size().rename("Freq").reset_index()
    assert_same_exam(reading := read(save(counts), "old_scores.csv"))
    assert (reading.files[0].layout, reading.files[0].used) == ("counts", len(counts))
    assert reading.candidates().empty
    assert len(reading.scores()) == 80
    assert_same_exam(read(samples / "new_two_way.csv", "old_scores.csv", new_layout="counts"))
    scores = frame("new_scores")
    margins = pd.crosstab(scores["total"], scores["anchor"], margins=True, margins_name="Total")
    assert_same_exam(read(save(margins, index=True), "old_scores.csv"))


def test_thousands_in_counts(save, read):
    table = save('total,anchor,n\n5,1,"1,000"\n9,3,12\n15,5,"2,500"\n20,6,0\n')
    data = read(table, "old_scores.csv").data
    assert data.x_frequencies[[5, 9, 15, 20]].tolist() == [1000, 12, 2500, 0]


def test_data_frames(frame, read, assert_same_exam):
    assert_same_exam(read(frame("new_items").set_index("id"), frame("old_items")))
    assert_same_exam(read(frame("new_canvas"), anchor_items=POSITIONS))


def test_spss(frame, tmp_path, read, assert_same_exam):
    pyreadstat = pytest.importorskip("pyreadstat")
    scores = frame("new_scores")
    scores.loc[80] = ["C999", 99, 99]
    codes = {"total": [99], "anchor": [99]}
    pyreadstat.write_sav(scores, str(path := tmp_path / "new.sav"), missing_ranges=codes)
    assert_same_exam(reading := read(path, "old_scores.csv"))
    assert reading.files[0].left_out["no scores"] == (82,)


def test_r_data(samples, read, assert_same_exam):
    pytest.importorskip("rdata")
    assert_same_exam(read(samples / "new_items.rds"))
    assert_same_exam(reading := read(samples / "new_matrix.rds"))
    assert reading.candidates()["id"].iloc[0] == "C001"
    assert_same_exam(read(samples / "both_scores.RData", None))


def test_old_excel(samples, read, assert_same_exam):
    pytest.importorskip("xlrd")
    assert_same_exam(read(samples / "new_scores.xls", "old_scores.csv"))


def test_the_extra_is_named_when_it_is_absent(samples, read, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(eq.InputError, match=r"equate-lib\[files\]"):
        read(samples / "new_items.rds")


def test_sheets(frame, tmp_path, read, assert_same_exam):
    def workbook(**sheets):
        with pd.ExcelWriter(path := tmp_path / f"{'_'.join(sheets)}.xlsx") as writer:
            for name, sheet in sheets.items():
                sheet.to_excel(writer, sheet_name=name, index=False)
        return path

    new, old = frame("new_scores"), frame("old_scores")
    about = pd.DataFrame({"About": ["Surgery final"]})
    assert_same_exam(read(workbook(About=about, Results=new), "old_scores.csv"))
    assert_same_exam(read(workbook(Old=old, New=new), None, max_scores="20,20,6"))
    both = workbook(June=new, May=old)
    with pytest.raises(eq.InputError, match=r"June, May.*sheet="):
        read(both, "old_scores.csv")
    assert_same_exam(read(both, both, new_sheet="june", old_sheet=2, max_scores="20,20,6"))
