"""Ordinary exports that invite a wrong reading. Each is read rightly, or asked about.

The right values came with these synthetic files, and owe nothing to the reader. They are
the new form's candidates, maximum and mean total, and where it is at stake its mean anchor score.
"""

from contextlib import nullcontext
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import equate_lib as eq
from equate_lib.cli import main
from equate_lib.reports.analysis import Analysis
from equate_lib.settings.report import Settings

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
    "column_not_counted": ({}, {"item_max": "Essay=20"}, summed, 60, (33, 111)),
    "total_includes_anchor": ({"anchor": "external"}, {"anchor": None}, summed, 40, (23, 116)),
    "total_disagrees": ({}, {"new_total_from": "file"}, lambda rows: rows["Total"], 40, ()),
    "max_inferred": ({}, {"max_scores": "60,60,15"}, lambda rows: rows["total"], 60, ()),
    "item_max_inferred": (
        {},
        {"new_missing": None, "old_missing": None},
        lambda rows: summed(rows.replace(2, 0)),
        40,
        (23, 116),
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


@pytest.mark.parametrize("name", ["anchor_text_sorted", "per_item_flag", "gradescope_ungraded"])
def test_advice_works_as_printed_in_a_shell(case, name, capsys):
    options, advice, right = ASKED[name]
    words = ["equate", *case(name), "--anchor=internal", "--method=identity"]
    words += [f"--{setting.replace('_', '-')}={value}" for setting, value in options.items()]
    assert main(words) == 1
    printed = capsys.readouterr().err
    for flag in (f"--{setting.replace('_', '-')}" for setting in advice):
        words += [flag, printed.split(f"{flag} ")[1].split()[0].rstrip(";.")]
    assert main(words) == 0
    table = pd.read_csv(StringIO(capsys.readouterr().out))
    assert np.average(table.score, weights=table.examinees) == pytest.approx(right[2], abs=1e-4)


@pytest.mark.parametrize("route", ["flags", "settings file"])
@pytest.mark.parametrize("name", [name for name, own in (ASKED | SCORED).items() if own[1]])
def test_advice_works_by_flag_and_in_a_settings_file(case, name, route, tmp_path, capsys):
    files = case(name)
    options = {"anchor": "internal"} | advised(files, *(ASKED | SCORED)[name][:2])
    words = [*files, *(f"--{key.replace('_', '-')}={value}" for key, value in options.items())]
    if route == "settings file":
        paths = {
            side: str(Path(file).resolve())
            for side, file in zip(("new", "old"), files, strict=True)
        }
        (tmp_path / "exam.yml").write_text(yaml.safe_dump(paths | options))
        words = ["--settings", str(tmp_path / "exam.yml")]
    assert main(["inspect", *words]) == 0
    assert str(eq.inspect_exam(*files, **options)) == capsys.readouterr().out.strip()
    assert "No question is open" in str(eq.inspect_exam(*files, **options))


@pytest.mark.parametrize(
    "name", [name for name, own in (ASKED | SCORED).items() if own[1]] + ["pooled_key_versions"]
)
def test_an_unedited_proposal_settles_nothing(case, name, tmp_path):
    options = {"anchor": "internal"} | (ASKED | SCORED).get(name, [FIRST_FOUR])[0]
    found = eq.inspect_exam(*case(name), **options)
    assert found.questions
    with pytest.raises(eq.InputError):
        read(case(name), options | {"item_sheet": found.write(tmp_path)})


@pytest.mark.parametrize("name", READ)
def test_a_proposal_without_questions_gives_the_same_scores(case, name, tmp_path):
    options, right = READ[name]
    sheet = eq.inspect_exam(*case(name), anchor="internal", **options).write(tmp_path)
    rest = {key: value for key, value in options.items() if key == "attempts"}
    exam = read(case(name), rest | {"item_sheet": sheet})
    assert summary(exam)[: len(right)] == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "new", "options", "cause"),
    [
        ("xlsx_uncached_formulas", "new.xlsx", {}, "no stored value: 'N1' in lines 2, 3"),
        ("xlsx_uncached_formulas", "new_cells.xlsx", {}, "no stored value: 'N1' in lines 2, 3"),
        ("r_repeated_column_names", "new.rds", {}, "repeat the names x1, x2"),
        ("r_repeated_column_names", "new.csv", {}, "repeat the names x1, x2"),
        ("percent_totals", "new.csv", {}, "percentages"),
        ("percent_totals", "new.csv", TOTALS, "outside 0 to 20"),
        ("same_file", "new.csv", LONGER, "same rows"),
        ("column_not_counted", "new.csv", {}, "whether Essay should count"),
        ("pooled_key_versions", "new.csv", FIRST_FOUR, "'Key Version'.*version_column="),
        (
            "key_matches_nobody",
            "new.csv",
            {"new_key": ["A,B", *"CBDACBDACBD"], "old_key": "ACBD" * 3},
            "key of N1",
        ),
    ],
)
def test_the_cause_is_named(case, name, new, options, cause):
    with pytest.raises(eq.InputError, match=cause):
        read([new, case(name)[1]], options)


def test_a_finished_blank_attempt_is_the_last(case):
    exam = read(case("moodle_blank_last_attempt"), {"anchor": "none", "attempts": "last"})
    assert exam.candidates().set_index("id").total["p000@example.org"] == 0


def test_spss_labels_show_the_absent(case):
    assert summary(read(case("spss_labelled_absent"), LONGER))[0] == 200


@pytest.mark.parametrize("name", ["r_file_with_glm", "r_unnamed_list"])
def test_r_files_with_more_than_tables(case, name):
    case(name)
    with pytest.raises(eq.InputError, match="new_sheet=") if "unnamed" in name else nullcontext():
        assert summary(read(["forms.rda"], {}))[:3] == pytest.approx(SHORT, abs=1e-4)


def test_a_stray_cell_does_not_trip_the_limits(inputs):
    files = inputs / "misreads" / "stray_cell" / "new.xlsx", inputs / "same_exam" / "old_items.csv"
    assert len(read(files, TOTALS).scores()) == 80


def test_scale_tables(case, inputs):
    with pytest.raises(eq.InputError, match=r"1\.100 may be a decimal or"):
        eq.read_scale_table(inputs / "misreads" / "scale_thousands" / "scale.csv")
    data = read(case("scale_table_half_point_ends"), FIRST_FOUR).data
    table = eq.scale_table(
        eq.equate(data, "chained_linear"), eq.read_scale_table("scale.csv"), repair=True
    )
    assert table.to_frame()["scale"][6] == pytest.approx(134.2059, abs=1e-4)


def test_a_cut_on_scaled_marks_needs_its_unit(case):
    new, old = case("moodle_scaled_unequal_marks")
    settings = {"new": new, "old": old, "anchor": "internal", "method": "identity", "reps": 20}

    def passing(**cut):
        results = Analysis(Settings.of(settings | FIRST_FOUR | cut)).candidates
        return (results.status == "pass").sum()

    with pytest.raises(eq.InputError, match="cut_unit=marks or cut_unit=grade"):
        passing(cut=6)
    grades = pd.read_csv(new)["Grade/10.00"][:60]
    assert passing(cut=6, cut_unit="grade") == (grades >= 6).sum()
    assert passing(cut=7, cut_unit="marks") == (grades >= 5).sum()
