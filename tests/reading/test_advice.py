"""Mistakes that must not pass in silence, and remedies that must work as they are given."""

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq

POSITIONS = "3,6,9,12,15,18"


@pytest.fixture
def by_name(frame):
    """The new form's scores as lines of text, with names and no other identifier."""
    names = [f"{chr(65 + n // 26)}nn {chr(65 + n % 26)}ott" for n in range(80)]
    scores = frame("new_scores").assign(id=names).rename(columns={"id": "Name"})
    return scores.to_csv(index=False).splitlines()


def test_summaries_among_names(by_name, save, read, assert_same_exam):
    by_name += ["Class average,11.86,3.78", "Top mark,19,6", "Lowest,3,0", "Pass mark,11,3"]
    path = save("\n".join(by_name))
    with pytest.raises(eq.InputError, match="new_ignore_lines=83-85"):
        read(path, "old_scores.csv")
    assert_same_exam(read(path, "old_scores.csv", new_ignore_lines="83-85"))


@pytest.mark.parametrize(("at", "cells"), [(1, "DNA,DNA"), (81, "1O,"), (81, "withdrawn,")])
def test_a_named_candidate_is_not_a_footnote(by_name, save, read, at, cells):
    by_name.insert(at, f"Zoe Zed,{cells}")
    with pytest.raises(eq.InputError, match=rf"line {at + 1}\b"):
        read(save("\n".join(by_name)), "old_scores.csv")


@pytest.mark.parametrize("at", [0, 2])
def test_a_band_is_not_a_summary(frame, read, assert_same_exam, at):
    scores = frame("new_scores").drop(columns="id")
    scores.insert(at, "Band", (["Good"] * 5 + ["Poor"] * 4 + ["Average"]) * 8)
    assert_same_exam(read(scores, "old_scores.csv"))


@pytest.mark.parametrize(
    ("name", "column", "usual", "mark"),
    [("new_scores", "Status", "Sat", "Did not attend"), ("new_items", "Absent", "N", "Y")],
)
def test_a_marked_absentee_is_not_a_zero(frame, read, assert_same_exam, name, column, usual, mark):
    rows = frame(name).assign(**{column: usual})
    rows.loc[80] = ["C081", *[0] * (rows.shape[1] - 2), mark]
    with pytest.raises(eq.InputError, match=f"{column}.*new_zeros=absent"):
        read(rows, old := name.replace("new", "old") + ".csv")
    assert_same_exam(read(rows, old, absent=mark))
    reading = read(rows, old, zeros="absent")
    assert_same_exam(reading)
    assert not reading.candidates().loc[82, "used"]


def test_totals_that_look_wrong(frame, read):
    scores = frame("new_scores")
    percentages = scores.assign(total=scores.total * 5)
    options = {"max_scores": "100,20,6", "anchor": "external"}
    with pytest.raises(eq.InputError, match=r"multiple of 5.*percentages.*step=1"):
        read(percentages, "old_scores.csv", **options)
    assert read(percentages, "old_scores.csv", **options, step=1).scores().total.max() == 95
    scores = scores[scores.total > 5]
    scores.loc[80] = ["C081", 0, 0]
    with pytest.raises(eq.InputError, match="new_zeros=earned"):
        read(scores, "old_scores.csv")
    assert read(scores, "old_scores.csv", zeros="earned").scores().total.min() == 0


def test_headings(frame, read, assert_same_exam):
    scores = frame("new_scores")
    for new in (
        scores.set_axis(["id", "Surgery marks", "Common questions"], axis=1),
        scores.assign(**{"Total items": 20, "Non-anchor": scores.total - scores.anchor}),
    ):
        assert_same_exam(read(new, "old_scores.csv"))


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ([f"Q{n:02}" for n in range(1, 21)], [f"Q{n}" for n in range(1, 21)]),
        (
            [f"Q{n}" for n in range(1, 20)] + ["SAQ1"],
            [f"Q{n}" for n in range(1, 20)] + ["OSCE1"],
        ),
    ],
)
def test_names_that_only_count_are_no_anchor(frame, read, assert_same_exam, new, old):
    new, old = (
        frame(name).set_index("id").set_axis(names, axis=1).assign(total=lambda f: f.sum(axis=1))
        for name, names in (("new_items", new), ("old_items", old))
    )
    with pytest.raises(eq.InputError, match="do not tell which are the anchor"):
        read(new, old)
    assert_same_exam(read(new, old, anchor_items=POSITIONS))


def test_positions_that_defy_the_names(frame, read):
    with pytest.raises(eq.InputError, match="pairs N2 on the new form with O2"):
        read(frame("new_items"), anchor_items="2,5,8")


def test_an_anchor_is_inferred_only_if_names_and_length_agree(exam, frame, read, assert_same_exam):
    reading = read(exam / "new_long.csv", "old_scores.csv")
    assert_same_exam(reading)
    items = frame("new_items")
    for new in (items.rename(columns=lambda n: n.replace("N", "B")), items.drop(columns="A6")):
        with pytest.raises(eq.InputError, match="Nothing shows which"):
            read(new, "old_scores.csv")


def test_positions_reach_a_long_file_by_name(exam, read, assert_same_exam):
    assert_same_exam(read(exam / "new_long.csv", anchor_items=POSITIONS))


def test_advice_works_as_given(exam, frame, read, assert_same_exam):
    scores, items = frame("new_scores"), frame("new_items")
    counts = scores.groupby(["total", "anchor"]).size().rename("No of pupils").reset_index()
    for new, old in [
        (counts, "old_scores.csv"),
        (items.assign(total=scores.total[::-1].to_numpy()), "old_items.csv"),
        (items.assign(**{"Lucky, or not": items.N1}), "old_items.csv"),
    ]:
        with pytest.raises(eq.InputError) as refusal:
            read(new, old)
        name, value = refusal.value.settings[0]
        assert_same_exam(read(new, old, **{name: value}))


def twice(rows):
    return pd.concat([rows, rows[:3]])


def beside(rows, pattern, values):
    """A second series of columns, with one for each item."""
    extra = pd.DataFrame(values, columns=[pattern.format(name) for name in rows.columns[1:]])
    return pd.concat([rows, extra], axis=1)


NOISE = np.random.default_rng(0).random((80, 20))
DOUBTFUL = {
    "a long essay": (lambda d: d.assign(Essay=110 + (NOISE[:, 0] * 90).astype(int)), "Essay"),
    "an essay as a percentage": (lambda d: d.assign(Essay=["40%", "75%"] * 40), "Essay"),
    "an essay half marked": (lambda d: d.assign(Essay=["pending"] * 60 + [3, 7] * 10), "Essay"),
    "an item with id in its name": (lambda d: d.rename(columns={"N1": "Lesion ID"}), "Lesion ID"),
    "times": (lambda d: beside(d, "{}_time", (NOISE * 200).astype(int)), "N1_time"),
    "flags": (lambda d: beside(d, "flag_{}", NOISE < 0.1), "flag_N1"),
    "attempts under a submission's code": (
        lambda d: twice(d).rename(columns={"id": "Who"}).assign(SubmissionID=range(9000, 9083)),
        "Who.*more than once",
    ),
    "attempts under a row number": (
        lambda d: twice(d).assign(Email=lambda own: own["id"] + "@example.org", id=range(83)),
        "Email.*more than once",
    ),
    "a few flags": (lambda d: d.assign(**{"N1 marked": 0, "N2 marked": 1}), "N1 marked"),
    "a copy": (lambda d: d.assign(**{"N20.1": d.N20}), r"N20\.1"),
    "pilot items": (lambda d: d.assign(Pilot1=d.N1, Pilot2=d.N2, Pilot3=d.N4), "Pilot1"),
    **{
        f"a worth as {worth}": (lambda d, w=worth: d.rename(columns={"N1": f"N1{w}"}), "N1=2")
        for worth in (" (2 P.)", ": 2 points", " (sur 2)", "/2", " x2", " (2 marks) Anatomy")
    },
    "the key as a row": (
        lambda d: pd.concat([d.max().to_frame().T.assign(id="0000"), d]),
        "ignore_lines=2",
    ),
    "an identifier in two cases": (
        lambda d: pd.concat([d, d[:2].assign(id=["c001", "c002"])]),
        "more than once",
    ),
    "an absentee with a score": (
        lambda d: d.assign(Status=["absent"] + ["sat"] * 79),
        "new_absent=absent",
    ),
    "a column that says new and old": (lambda d: d.assign(Version=["new", "old"] * 40), "papers"),
    "a long file's weights": (
        lambda d: (
            d.melt("id", var_name="item")
            .assign(weight=lambda own: 1 + own["item"].eq("N1"))
            .rename(columns={"value": "score"})
        ),
        "'weight' may give",
    ),
    "blanks for half the paper": (
        lambda d: d.mask((np.arange(80)[:, None] < 6) & (np.arange(21) > 10)),
        "blanks=absent",
    ),
}
SOUND = {
    "schools' codes": lambda d: d.rename(columns={"id": "Who"}).assign(
        SchoolID=[*range(700, 740)] * 2
    ),
    "a pass flag and a rank": lambda d: d.assign(
        Bestanden=(total := d.iloc[:, 1:].sum(axis=1)) >= 10, Rang=total.rank(method="min")
    ),
    "numbers with gaps": lambda d: d.assign(id=np.arange(80) * 37 % 161).rename(
        columns={"id": "Nr"}
    ),
    "scores as 1 / 1": lambda d: d.replace({0: "0.00 / 1", 1: "1.00 / 1"}),
    "subtotals": lambda d: d.assign(
        **{f"Part {k + 1}": d.iloc[:, 1 + 7 * k : 8 + 7 * k].sum(axis=1) for k in range(3)}
    ),
    "answers beside scores": lambda d: beside(d, "{} answer", np.where(NOISE < 0.5, "A", "B")),
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_what_could_change_a_score_is_asked_about(frame, save, read, kind):
    change, cause = DOUBTFUL[kind]
    with pytest.raises(eq.InputError, match=cause):
        read(save(change(frame("new_items"))))


@pytest.mark.parametrize("kind", SOUND)
def test_what_could_not_is_set_aside(frame, save, read, assert_same_exam, kind):
    assert_same_exam(read(save(SOUND[kind](frame("new_items")))))


def test_moodle_columns_in_any_order(frame, read, assert_same_exam):
    assert_same_exam(read(frame("new_moodle").iloc[:, ::-1], anchor_items=POSITIONS))


def test_a_grade_under_any_heading_puts_the_unit_of_a_cut_in_doubt(frame, read):
    old = frame("old_items").assign(Mark=frame("old_scores").total / 2)
    assert read(frame("new_items"), old).in_marks({"pass": 6}, "grade") == {"pass": 12}


def test_the_order_of_letters_in_an_answer_counts(frame, read, assert_same_exam):
    answers = frame("new_items").replace({1: "TFFT", 0: "FTTF"})
    assert_same_exam(read(answers, new_key=["TFFT"] * 20))
