"""Ordinary exports that invite a wrong reading. Each is read rightly, or asked about.

The right values were worked out from the generators of these synthetic files, not with the reader:
the new form's candidates, maximum and mean total, and where it is at stake its mean anchor score.
"""

import pandas as pd
import pytest

import equate_lib as eq

EVERY_THIRD, FIRST_FOUR = {"anchor_items": "3,6,9,12,15,18"}, {"anchor_items": "1-4"}
TOTALS, LONGER = {"max_scores": "20,20,6"}, {"max_scores": "40,40,12"}
SHORT, SAME, CANVAS = (60, 12, 6.9667), (80, 20, 11.8625, 3.775), (60, 20, 7.0667, 2.8833)
KEYS = {"new_key": "key.csv", "old_key": "key.csv"}

READ = {
    "anchor_shift": ({"anchor_items": "3,6,9,12,15,18,21,24"}, (100, 29, 15.46, 3.70)),
    "rexams_double_count": (FIRST_FOUR, SHORT),
    "moodle_surname_as_id": (FIRST_FOUR | {"attempts": "best"}, SHORT),
    "moodle_attempt_order_de": (FIRST_FOUR | {"attempts": "first"}, (40, 12, 6.975)),
    "canvas_attempt_de": (EVERY_THIRD | {"attempts": "first"}, CANVAS),
    "attempts_ignored": (TOTALS | {"attempts": "best"}, SAME),
    "key_order": (EVERY_THIRD | {"new_key": "key.csv"}, SAME),
    "candidate_dropped": (TOTALS, SAME),
    "moodle_group_average": (FIRST_FOUR, SHORT),
    "moodle_ukrainian": (FIRST_FOUR, SHORT),
    "moodle_scaled_unequal_marks": (FIRST_FOUR, (60, 14, 8.1167)),
    "moodle_custom_numbers": (EVERY_THIRD, CANVAS),
    "moodle_grade_parts": (EVERY_THIRD, CANVAS),
    "canvas_new_quizzes": (EVERY_THIRD, CANVAS),
    "zipgrade_export": (FIRST_FOUR, SHORT),
    "winsteps_control_file": (FIRST_FOUR, SHORT),
    "long_with_total_column": (FIRST_FOUR, SHORT),
    "key_with_two_letters": (FIRST_FOUR | KEYS, SHORT),
    "year_as_maximum": (TOTALS, SAME),
}

# The settings, then those that the refusal must name. Their value is the refusal's own, if None.
ASKED = {
    "anchor_text_sorted": (EVERY_THIRD, {"new_anchor_items": None, "old_anchor_items": None}, SAME),
    "canvas_group_last": (EVERY_THIRD, {"new_anchor_items": None}, CANVAS),
    "canvas_question_group": (
        FIRST_FOUR,
        {"new_blanks": "not_given", "old_blanks": "not_given"},
        (60, 18, 10.1167),
    ),
    "missing_status_zeros": (FIRST_FOUR, {"new_zeros": None}, SHORT),
    "item_dropped": ({"item_max": 10}, {"new_items": None, "old_items": None}, (120, 80, 47.75)),
    "extra_as_anchor": (
        {"item_max": 10},
        {"new_items": "2-9", "old_items": "2-9"},
        (120, 80, 47.75, 17.7917),
    ),
    "per_item_flag": ({}, {"new_ignore_columns": None, "old_ignore_columns": None}, SAME),
    "merged_heading": ({}, {"new_items": None}, SAME),
    "subparts": ({}, {"anchor_items": "A1-A6"}, SAME),
    "full_marks_row": ({}, {"new_ignore_lines": None}, SAME),
    "key_matches_nobody": (
        {"new_key": "ECBDACBDACBD", "old_key": "ACBDACBDACBD"},
        {"new_key": "ACBDACBDACBD"},
        (60, 12, 7.5167),
    ),
    "gradescope_ungraded": ({}, {"new_blanks": None}, (54, 12, 7.4630)),
}


def summed(rows):
    return rows.drop(columns=["id", "Total"], errors="ignore").sum(axis=1)


# As above, then the new form's totals by pandas alone, its maximum, and how many reach a cut.
SCORED = {
    "moodle_marks": ({"anchor_items": "1-6"}, {}, lambda rows: rows["Grade/10.00"], 10, (6, 114)),
    "absent_for_one_paper": (
        {},
        {},
        lambda rows: summed(rows[20:].iloc[:, 1:].astype(int)),
        40,
        (),
    ),
    "column_not_counted": ({}, {"item_max": "Essay=20"}, summed, 60, ()),
    "total_includes_anchor": ({"anchor": "external"}, {"anchor": None}, summed, 40, (23, 116)),
    "total_disagrees": ({}, {"new_total_from": "file"}, lambda rows: rows["Total"], 40, ()),
    "max_inferred": ({}, {"max_scores": "60,60,15"}, lambda rows: rows["total"], 60, ()),
    "item_max_inferred": (
        {},
        {"new_missing": None, "old_missing": None},
        lambda rows: summed(rows.replace(2, 0)),
        40,
        (),
    ),
    "anchor_by_shared_numbers": ({}, {"anchor_items": "Q1-Q12"}, summed, 40, ()),
    "zero_totals": (LONGER, {"new_zeros": None}, lambda rows: rows["total"][:200], 40, ()),
}


@pytest.fixture
def case(inputs, monkeypatch):
    """Goes to a case's folder, and gives its two files."""

    def go(name):
        monkeypatch.chdir(folder := inputs / "misreads" / name)
        return [min(folder.glob(f"{side}.*")).name for side in ("new", "old")]

    return go


def read(files, options):
    return eq.read_exam(*files, **{"anchor": "internal"} | options)


def summary(exam):
    scores = exam.scores()
    return len(scores), exam.data.max_scores[0], scores["total"].mean(), scores["anchor"].mean()


def advised(files, options, advice):
    """The settings after doing what the refusal says."""
    if not advice:
        return options
    with pytest.raises(eq.InputError) as refusal:
        read(files, options)
    named = {setting.name: setting.value for setting in reversed(refusal.value.settings)}
    assert advice.keys() - {"item_max"} <= named.keys()
    return options | {name: value or named[name] for name, value in advice.items()}


@pytest.mark.parametrize("name", READ)
def test_a_sound_file_is_read_without_a_question(case, name):
    options, right = READ[name]
    assert summary(read(case(name), options))[: len(right)] == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize("name", ASKED)
def test_the_advice_gives_the_right_result(case, name):
    options, advice, right = ASKED[name]
    exam = read(case(name), advised(case(name), options, advice))
    assert summary(exam)[: len(right)] == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize("name", SCORED)
def test_every_candidate_gets_the_right_total(case, name):
    options, advice, totals, top, passing = SCORED[name]
    exam = read(case(name), advised(case(name), options, advice))
    assert exam.scores()["total"].tolist() == totals(pd.read_csv("new.csv")).tolist()
    assert exam.data.max_scores[0] == top
    if passing:
        assert (exam.candidates()["total"] >= passing[0]).sum() == passing[1]
