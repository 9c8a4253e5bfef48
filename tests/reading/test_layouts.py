"""Anchors, keys, attempts, and files that hold both forms."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq

POSITIONS = [3, 6, 9, 12, 15, 18]
KEY = "ACBCDCDBBBADCADDCDAC"


def codes(reading):
    return {note.code for note in reading.notes}


def numbered(items):
    return items.set_axis(["id", *(f"Q{n}" for n in range(1, items.shape[1]))], axis=1)


def test_the_anchor_may_sit_at_other_positions(frame, read, assert_same_exam):
    new, old = frame("new_items"), frame("old_items")
    turned = old[["id", *old.columns[:0:-1]]]
    options = {"new_anchor_items": POSITIONS, "old_anchor_items": [21 - n for n in POSITIONS]}
    reading = read(numbered(new), numbered(turned), **options)
    assert_same_exam(reading)
    items = reading.data.y_items
    np.testing.assert_array_equal(items.responses[:, items.anchor], old.filter(regex="^A"))
    with pytest.raises(eq.InputError, match="pairs A1 on the new form with O4"):
        read(new, old.drop(columns="O1"), anchor_items=POSITIONS)


def test_equal_names_that_prove_nothing(exam, frame, read):
    new, old = numbered(frame("new_items")), numbered(frame("old_items"))
    for pair in [
        (new, old),
        (new.drop(columns="Q4"), old.drop(columns="Q7")),
        (exam / "new_moodle.csv", old.rename(columns={"Q1": "other1", "Q2": "other2"})),
        (exam / "new_canvas.csv", exam / "new_moodle.csv"),
    ]:
        with pytest.raises(eq.InputError, match="anchor_items="):
            read(*pair)


@pytest.mark.parametrize(
    "anchor_items", ["a1-a6", "A*", ["A6", "A5", "A4", "A3", "A2", "A1"], np.array(POSITIONS)]
)
def test_ways_to_name_the_anchor(exam, read, assert_same_exam, anchor_items):
    assert_same_exam(read(exam / "new_items.csv", "old_scores.csv", anchor_items=anchor_items))


def test_a_long_file_has_no_positions(exam, read):
    with pytest.raises(eq.InputError, match="no item order"):
        read(exam / "new_long.csv", "old_scores.csv", anchor_items=POSITIONS)


def test_items_with_totals_need_no_anchor_against_scores(frame, read, assert_same_exam):
    both = frame("new_items").merge(frame("new_scores"))
    assert_same_exam(read(both, "old_scores.csv"))
    assert read(both).data.has_responses


def test_an_external_anchor(frame, read):
    new = frame("new_items").astype({f"A{n}": float for n in range(1, 7)})
    new.loc[0, new.filter(regex="^A").columns] = np.nan
    reading = read(new, anchor="external")
    assert reading.data.max_scores == (14, 14, 6)
    first = reading.candidates().iloc[0]
    assert (first["total"], first["used"], first["reason"]) == (8, False, "no anchor score")


def test_random_groups_from_one_table(save):
    path = save("scale,xcount,ycount\n0,1,0\n1,3,2\n2,2,5\n3,0,1\n")
    columns = {"total_column": "scale", "new_count_column": "xcount", "old_count_column": "ycount"}
    data = eq.read_neat(path, anchor="none", max_scores=(3, 3), **columns)
    assert data.design == "random_groups"
    assert (data.x_frequencies.tolist(), data.y_frequencies.tolist()) == (
        [1, 3, 2, 0],
        [0, 2, 5, 1],
    )


@pytest.fixture
def letters(exam):
    lines = (exam / "new_letters.dat").read_text().splitlines()
    chosen = [[line[:4], *line[6:].ljust(20)] for line in lines]
    return pd.DataFrame(chosen, columns=pd.read_csv(exam / "new_items.csv", nrows=0).columns)


def test_keys(letters, save, read, assert_same_exam):
    names = list(letters.columns[1:])
    by_name = pd.DataFrame({"Item": names, "Key": list(KEY)})
    for key in [
        KEY.lower(),
        ",".join(KEY),
        list(KEY),
        dict(zip(names, KEY, strict=True)),
        save(by_name[::-1]),
        save(by_name.iloc[:, ::-1], sep=";"),
        save(by_name.assign(Item=np.arange(1.0, 21))),
        save("\n".join(KEY)),
        save("key\n" + "\n".join(KEY)),
        save(",".join(names) + "\n" + ",".join(KEY)),
        save("\n".join(f"{n} {answer}" for n, answer in enumerate(KEY, start=1))),
    ]:
        assert_same_exam(read(letters, new_key=key))
    key_row = pd.DataFrame([["KEY", *KEY]], columns=letters.columns)
    assert_same_exam(read(save(pd.concat([key_row, letters]))))
    assert_same_exam(
        read(letters.melt("id", var_name="item", value_name="answer"), new_key=by_name)
    )
    strings = letters[names].replace(" ", "-").sum(axis=1)
    strings = pd.DataFrame({"id": letters["id"], "responses": strings})
    assert_same_exam(read(strings, new_key=KEY, anchor_items=POSITIONS))


def test_numbered_options(letters, read, assert_same_exam):
    digits = letters.replace(dict(zip("ABCD ", "12349", strict=True)))
    with pytest.raises(eq.InputError, match="new_key="):
        read(digits, missing=9)
    assert_same_exam(read(digits, missing=9, new_key=KEY.translate(str.maketrans("ABCD", "1234"))))


def test_either_of_two_answers(letters, read):
    reading = read(letters, new_key=["A|B", *KEY[1:]])
    assert reading.data.x_items.responses[:, 0].sum() == letters["N1"].isin(["A", "B"]).sum()


def test_wrong_keys(exam, letters, read):
    for new, key, message in [
        (letters, None, "new_key="),
        (exam / "new_letters.dat", None, "new_key="),
        (letters, KEY[:-1], "19 answers"),
        (exam / "new_letters.dat", KEY[:-1], "responses_start="),
        (exam / "new_items.csv", KEY, "already scored"),
        (letters, "missing.txt", "Cannot read"),
    ]:
        with pytest.raises(eq.InputError, match=message):
            read(new, new_key=key, anchor_items=POSITIONS)


def test_fixed_width(exam, frame, save, read, assert_same_exam):
    content = (exam / "new_letters.dat").read_text()
    options = {"anchor_items": POSITIONS}
    assert_same_exam(read(save(f"Surgery final\nKEY   {KEY}\n{content}"), **options))
    named = "\n".join(f"Doe, {line}" for line in content.splitlines())
    assert_same_exam(read(save(named), new_key=KEY, **options))
    joined = save("\n".join(line[:4] + line[6:] for line in content.splitlines()))
    with pytest.raises(eq.InputError, match="responses_start="):
        read(joined, new_key=KEY, **options)
    assert_same_exam(read(joined, new_key=KEY, new_responses_start=5, **options))
    scored = [f"{row[0]} {''.join(map(str, row[1:]))}" for row in frame("new_items").to_numpy()]
    assert_same_exam(read(save("\n".join(scored)), **options))
    for shifted in ("C001   A", "C001 A"):
        with pytest.raises(eq.InputError, match="Line 1 does not have"):
            read(save(content.replace("C001  A", shifted)), new_key=KEY, **options)


@pytest.mark.parametrize(("attempts", "total"), [("first", 3), ("last", 9), ("best", 14)])
def test_attempts(frame, read, attempts, total):
    again = pd.DataFrame({"id": "C001", "total": [9, 3], "anchor": [2, 1], "attempt": [3, 1]})
    scores = pd.concat([frame("new_scores").assign(attempt=2), again])
    with pytest.raises(eq.InputError, match=r"lines 2, 82, 83.*attempts="):
        read(scores, "old_scores.csv")
    reading = read(scores, "old_scores.csv", attempts=attempts)
    assert reading.candidates().set_index("id").loc["C001", "total"] == total
    assert len(reading.files[0].left_out["another attempt was used"]) == 2
    assert read(scores, "old_scores.csv", attempts="all").files[0].used == 82


def test_moodle_attempts_go_by_date(exam, save, read, assert_same_exam):
    header, first, *rest = (exam / "new_moodle.csv").read_text("utf-8-sig").splitlines()
    later = ",".join([*first.replace("3 June", "1 July").split(",")[:7], *["0.00"] * 21])
    path = save("\n".join([header, later, first, *rest]))
    assert_same_exam(read(path, anchor_items=POSITIONS, attempts="first"))


def test_moodle_marks_scaled_to_the_quiz_grade(exam, save, read, assert_same_exam):
    export = pd.read_csv(exam / "new_moodle.csv", na_values="-")
    export.iloc[:, 7:] *= 0.5
    export.columns = [n.replace("/1.00", "/0,50").replace("Q.", "F") for n in export.columns]
    export = export.rename(columns={"Grade/20.00": "Bewertung/10,00"})
    path = save(export, sep=";", decimal=",", na_rep="-")
    with pytest.raises(eq.InputError, match=r"different worths.*item_max="):
        read(path, anchor_items=POSITIONS)
    assert_same_exam(reading := read(path, anchor_items=POSITIONS, item_max=1))
    assert "marks_rescaled" in codes(reading)


def test_unmarked_questions_are_refused(exam, save, read):
    content = (exam / "new_moodle.csv").read_text().replace(",-,1.00", ",Requires grading,1.00", 1)
    with pytest.raises(eq.InputError, match=r"not a score.* in line 2"):
        read(save(content), anchor_items=POSITIONS)


def test_a_repeated_response_in_a_long_file(exam, save, read, assert_same_exam):
    path = save((exam / "new_long.csv").read_text() + "C076,N1,0\n")
    with pytest.raises(eq.InputError, match=r"lines 2, 1602.*attempts="):
        read(path)
    assert_same_exam(read(path, attempts="first"))


@pytest.mark.parametrize("kind", ["scores", "items"])
def test_a_form_column(frame, read, assert_same_exam, kind):
    both = pd.concat([frame(f"old_{kind}").assign(Form="A"), frame(f"new_{kind}").assign(Form="B")])
    read = partial(read, max_scores="20,20,6")
    for old in (None, f"old_{kind}.csv"):
        with pytest.raises(eq.InputError, match=r"\(A, B\).*new_form="):
            read(both, old)
    assert_same_exam(reading := read(both, None, new_form="b"))
    assert reading.files[0].left_out["another form"] == tuple(range(2, 82))
    assert_same_exam(read(both.replace({"Form": {"A": "old", "B": "new"}}), None))
    with pytest.raises(eq.InputError, match="same rows"):
        read(both, None, new_form="A", old_form="A")


def test_one_sparse_matrix(frame, read, assert_same_exam):
    sparse = pd.concat([frame("old_items"), frame("new_items")])
    assert_same_exam(read(sparse, None))
    sparse["id"] = range(160)
    assert_same_exam(read(sparse.melt("id", var_name="item", value_name="score").dropna(), None))
    sparse.columns = sparse.columns.str.replace("N", "P")
    with pytest.raises(eq.InputError, match=r"two forms.*new_form="):
        read(sparse, None)
    assert_same_exam(read(sparse, None, new_form="P1"))


def test_one_form_alone_is_not_two(exam, read):
    with pytest.raises(eq.InputError, match="old form's file"):
        read(exam / "new_scores.csv", None)
    with pytest.raises(eq.InputError, match="same rows"):
        read(exam / "new_scores.csv", "new_scores.csv")


def test_candidates_and_groups(frame, read):
    new = frame("new_scores").assign(Site=["North", "south"] * 40)
    old = frame("old_scores").assign(site=["north", "South"] * 40)
    new.loc[1, "anchor"] = None
    new.loc[2, ["total", "anchor"]] = None
    reading = read(new, old, group_column="site", max_scores="20,20,6")
    people = reading.candidates()
    assert people["id"].tolist() == new["id"].tolist()
    np.testing.assert_array_equal(people["total"], new["total"])
    assert people["reason"][:4].tolist() == ["", "no anchor score", "no scores", ""]
    assert list(reading.scores()) == ["total", "anchor", "group"]
    assert len(reading.scores()) == reading.data.x_counts.sum() == 78
    assert set(reading.scores("old")["group"]) == {"North", "south"}
