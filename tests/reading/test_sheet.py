"""What the item sheet can declare, and `inspect`, which proposes one."""

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.cli import main
from equate_lib.reports import Report

KEY = "ACBCDCDBBBADCADDCDAC"


@pytest.fixture
def sheet(frame):
    """The clean exam's sheet, by form and column."""
    rows = [
        (side, name, "anchor" if name[0] == "A" else "scored")
        for side in ("new", "old")
        for name in frame(f"{side}_items").columns[1:]
    ]
    rows = pd.DataFrame(rows, columns=["form", "column", "role"])
    return rows.assign(item="", max="", weight="", key="").set_index(["form", "column"])


def test_roles_and_weights(frame, read, sheet):
    new = frame("new_items")
    sheet.loc[[("new", name) for name in ("N1", "N2", "N4")], "role"] = (
        "pretest",
        "withdrawn",
        "credited",
    )
    sheet.loc[("new", "N5"), "weight"] = "2,5"
    exam = read(
        new.assign(Total=frame("new_scores").total),
        item_sheet=sheet.drop(("new", "N7")).reset_index(),
    )
    expected = new.drop(columns=["id", "N1", "N2", "N4", "N7"]).sum(axis=1) + 1 + 1.5 * new.N5
    assert exam.scores().total.tolist() == expected.tolist()
    assert (exam.data.max_scores, exam.data.step) == ((18.5, 20, 6), 0.5)
    assert exam.items().role[["N1", "N2", "N4"]].tolist() == ["pretest", "withdrawn", "credited"]
    np.testing.assert_array_equal(exam.responses()[["N1", "N4"]], new[["N1", "N4"]])


def test_keys_with_worths_and_several_right_answers(frame, read, sheet):
    scored = frame("new_items").set_index("id")
    letters = scored.replace({1: "A", 0: "B"})
    letters.loc["C002", "N2"] = "c"
    sheet.loc["new", "key"] = "A"
    sheet.loc[("new", "N2"), ["key", "max"]] = "A|C", "2"
    exam = read(letters, item_sheet=sheet.reset_index())
    scored.loc["C002", "N2"] = 1
    assert exam.scores().total.tolist() == (scored.sum(axis=1) + scored.N2).tolist()
    assert set(exam.options()["N2"]) == {"A", "B", "C"}
    doubled = read(
        letters.replace("c", "B"),
        2 * frame("old_items").set_index("id"),
        new_key="A" * 20,
        item_max=2,
    )
    assert doubled.scores().total.tolist() == (2 * frame("new_scores").total).tolist()


def test_a_worth_on_one_form_leaves_the_other_alone(frame, read):
    new, old = (
        frame(f"{side}_items").set_axis(["id", *(f"Q{n}" for n in range(1, 21))], axis=1)
        for side in ("new", "old")
    )
    new["Q20"] *= 2
    options = {"anchor_items": "3,6,9,12,15,18", "item_max": "Q20=2"}
    with pytest.raises(eq.InputError, match="old_item_max=Q20=1"):
        read(new, old, **options)
    assert read(new, old, **options, old_item_max="Q20=1").data.max_scores == (21, 20, 6)


def test_a_worth_in_a_heading_is_proved_or_asked_about(frame, read):
    new = frame("new_items").rename(columns={"N1": "N1 (2 marks)"})
    with pytest.raises(eq.InputError, match="new_item_max=N1=2"):
        read(new)
    with pytest.raises(eq.InputError, match="new_ones=right"):
        read(new, item_max="N1=2")
    weighted = read(new, item_max="N1=2", ones="right").scores().total
    assert weighted.tolist() == (frame("new_scores").total + new.iloc[:, 1]).tolist()
    assert read(new.assign(**{"N1 (2 marks)": new.iloc[:, 1] * 2})).data.max_scores[0] == 21


def test_anchors_under_other_headings(frame, read, sheet, assert_same_exam):
    names = {f"A{n}": f"Frage {7 - n}" for n in range(1, 7)}
    rows = sheet.reset_index().assign(item=lambda rows: rows["column"])
    rows.loc[rows.form == "old", "column"] = rows["column"].replace(names)
    old = frame("old_items").rename(columns=names).iloc[:, ::-1]
    assert_same_exam(exam := read(frame("new_items"), old, item_sheet=rows))
    items = exam.data.y_items
    np.testing.assert_array_equal(items.responses[:, items.anchor], old[[*names.values()]])


@pytest.mark.parametrize("heading", ["Version", "Fassung"])
def test_shuffled_versions(heading, tmp_path):
    new, old = (own.iloc[:400, 30:50] for own in eq.datasets.adm_responses())
    pooled = pd.concat([new[:200], new[200:].iloc[:, ::-1].set_axis(new.columns, axis=1)])
    pooled.insert(0, heading, ["A"] * 200 + ["B"] * 200)
    options = {"anchor": "internal"}
    with pytest.raises(eq.InputError, match=f"new_version_column={heading}"):
        eq.read_exam(pooled, old, **options)
    sheet = eq.inspect_exam(pooled, old, **options, new_version_column=heading).sheet
    second = sheet.version == "B"
    assert (sheet.item[second] == "?").all()
    sheet.loc[second, ["item", "role"]] = sheet.loc[
        sheet.version == "A", ["item", "role"]
    ].to_numpy()[::-1]
    np.testing.assert_array_equal(
        eq.read_neat(pooled, old, **options, item_sheet=sheet).x_items.responses, new
    )


def test_a_long_file_through_its_sheet(exam, read, assert_same_exam):
    files = exam / "new_long.csv", exam / "old_items.csv"
    assert_same_exam(read(*files, item_sheet=eq.inspect_exam(*files, anchor="internal").sheet))


def test_a_wrong_pairing_is_asked_about():
    new, old = (own.iloc[:500, 20:60] for own in eq.datasets.adm_responses())
    shuffled = old.iloc[:, [*np.random.default_rng(1).permutation(20), *range(20, 40)]]
    new, old, shuffled = (own.set_axis(range(1, 41), axis=1) for own in (new, old, shuffled))
    assert eq.read_neat(new, old, anchor="internal", anchor_items="1-20").max_scores == (40, 40, 20)
    with pytest.raises(eq.InputError, match="wrongly paired") as refusal:
        eq.read_neat(new, old := shuffled, anchor="internal", anchor_items="1-20")
    confirmed = eq.read_neat(new, old, anchor="internal", **dict(refusal.value.settings))
    assert "anchor_pairing" in {note.code for note in confirmed.notes}


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("role", "scoerd", "Did you mean 'scored'"),
        ("role", "anchor", "N1 on one form only"),
        ("role", "?", "leaves open the role of 'N1'"),
        ("max", "two", "number above 0"),
        ("column", "N99", "not one of its columns"),
        ("column", "N2", "listed a second time"),
        ("form", "nwe", "must be new or old in line 2"),
    ],
)
def test_faulty_sheets(frame, read, sheet, cell, value, message):
    rows = sheet.reset_index()
    rows.loc[0, cell] = value
    with pytest.raises(eq.InputError, match=message):
        read(frame("new_items"), item_sheet=rows)


@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"sep": ";"},
        {"sep": "\t", "encoding": "utf-16"},
        {"encoding": "cp1252", "lineterminator": "\r\n"},
        None,
    ],
)
def test_a_sheet_as_spreadsheets_save_it(frame, read, assert_same_exam, tmp_path, saving):
    new = frame("new_items").rename(columns={"N1": "1.10", "N2": "Mar3", "N4": "Größe", "N5": "=5"})
    found = eq.inspect_exam(new, frame("old_items"), anchor="internal", new_items="2-21")
    rows = pd.read_csv(found.write(tmp_path), dtype=str)
    path = tmp_path / ("saved.xlsx" if saving is None else "saved.csv")
    rows.to_excel(path, index=False) if saving is None else rows.to_csv(path, index=False, **saving)
    assert_same_exam(read(new, item_sheet=path))


def test_inspect_lists_the_questions_and_keeps_a_corrected_sheet(
    frame, save, exam, tmp_path, capsys
):
    new = frame("new_items").assign(Essay=np.arange(80) % 11).astype({"N2": object})
    new.loc[4, "N2"] = "x"
    files = [str(save(new)), str(exam / "old_items.csv"), "--anchor", "internal"]
    assert main(["inspect", *files, "--out", str(tmp_path)]) == 0
    said = capsys.readouterr().out
    assert "--new-ignore-columns Essay" in said
    assert "'N2' in line 6" in said
    path = tmp_path / "items.csv"
    corrected = path.read_text().replace("Essay,?,?,", "Essay,scored,10,")
    path.write_text(corrected)
    assert (
        main(["inspect", *files, "--missing=x", "--item-sheet", str(path), "--out", str(tmp_path)])
        == 0
    )
    assert "The most possible is 30 on form X" in capsys.readouterr().out
    assert path.read_text() == corrected
    assert (tmp_path / "items-2.csv").exists()


def test_equate_on_some_and_score_all(frame, save, tmp_path):
    new, old = (
        frame(f"{side}_items").assign(Sitting=["first"] * 60 + ["Resit"] * 20)
        for side in ("new", "old")
    )
    settings = {"anchor": "internal", "equate_on": "Sitting=First"}
    exam = eq.read_exam(new, old, **settings)
    alone = eq.read_neat(new[:60], old[:60], anchor="internal")
    np.testing.assert_array_equal(exam.data.x_counts, alone.x_counts)
    np.testing.assert_array_equal(exam.data.y_items.responses, alone.y_items.responses)
    assert exam.candidates().total.tolist() == frame("new_scores").total.tolist()
    report = Report(new=save(new), old=save(old), method="identity", cut=12, reps=20, **settings)
    report.write(tmp_path / "report")
    results = pd.read_csv(next((tmp_path / "report").rglob("candidates.csv")))
    assert results.status.isin(["pass", "fail"]).sum() == 80
    passing = (frame("new_scores").total >= 12).sum()
    assert pd.read_csv(next(tmp_path.rglob("summary.csv"))).pass_rate[0] == passing / 80
    assert f"Of all 80, {passing} reach 12" in repr(report.section("findings"))
    for wrong, message in [("Sitting=frist", "first, Resit"), ("Siting=first", "not one of its")]:
        with pytest.raises(eq.InputError, match=message):
            eq.read_exam(new, old, anchor="internal", equate_on=wrong)


def test_a_sheet_cannot_contradict_a_platforms_worth(frame, read):
    new = frame("new_items").iloc[:, 1:]
    names = list(new)
    moodle = (new / 2).set_axis([f"Q. {j + 1} /0.50" for j in range(len(names))], axis=1)
    rows = {"form": "new", "column": list(moodle), "role": "scored"}
    options = {"old": "old_scores.csv", "anchor": "none", "max_scores": "20,20"}
    with pytest.raises(eq.InputError, match=r"out of 0\.5"):
        read(moodle, item_sheet=pd.DataFrame(rows | {"max": 1}), **options)
    weighted = read(moodle, item_sheet=pd.DataFrame(rows | {"max": 0.5, "weight": 2}), **options)
    assert weighted.scores("new")["total"].tolist() == new.sum(axis=1).tolist()
