"""Faulty and ambiguous files, the limits, privacy, and any bytes at all."""

import gzip
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.reading import grid, sources
from equate_lib.settings.table import READING

POSITIONS = "3,6,9,12,15,18"
FUZZ_ROUNDS = 10


@pytest.mark.parametrize("row", ["C001,14,6", "C040,", "C080,4,2"])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("99,3", r"\(99\).*missing="),
        ("-9,3", r"\(-9\).*missing="),
        ("99,", r"\(99\).*missing="),
        ("12.5,3", r"\(12.5\).*step="),
        ("2,5", "cannot exceed the total"),
        ("1O,3", r"\(1O\)"),
        ("sick,sick", r"\(sick\).*missing="),
        ("12,5,3", "more cells"),
        ('"12,3', "quotation mark"),
    ],
)
def test_a_faulty_row_is_named_wherever_it_stands(exam, save, read, row, cells, message):
    lines = ["Surgery final", *(exam / "new_scores.csv").read_text().splitlines()]
    at = next(n for n, line in enumerate(lines) if line.startswith(row))
    lines[at] = f"{row[:4]},{cells}"
    with pytest.raises(eq.InputError, match=message) as refusal:
        read(save("\n".join(lines) + "\n"), "old_scores.csv", max_scores="20,20,6")
    assert f"line {at + 1}" in str(refusal.value).lower()
    assert "file0.csv" in str(refusal.value)


def test_declared_codes_and_steps(save, read):
    path = save("total;anchor\n12,5;3\n99;99\nill;ill\n7;1,5\n18;6\nabsent;absent\n")
    reading = read(path, "old_scores.csv", missing="99,ill", step=0.5, max_scores=(20, 20, 6))
    assert np.flatnonzero(reading.data.x_frequencies).tolist() == [14, 25, 36]
    assert reading.files[0].left_out["no scores"] == (3, 4, 7)


def test_lines_are_those_of_the_file(save, read):
    path = save('id,total,anchor,note\nA1,9,2,"two\nlines"\n\nA2,12,4,\nA3,77,4,\n')
    with pytest.raises(eq.InputError, match=r"line 6 \(77\)"):
        read(path, "old_scores.csv", max_scores=(20, 20, 6))


def test_two_stray_quotes_do_not_swallow_rows(exam, save, read):
    content = (
        (exam / "new_scores.csv").read_text().replace("C010", '"C010').replace("C020", 'C020"')
    )
    with pytest.raises(eq.InputError, match="quotation mark on line 11"):
        read(save(content), "old_scores.csv")


def test_a_cut_off_row(exam, save, read):
    with pytest.raises(eq.InputError, match="fewer cells than columns in line 81"):
        read(save((exam / "new_items.csv").read_text()[:-11]))


@pytest.mark.parametrize("name", ["Max", "Min", "SD"])
def test_a_candidate_is_not_a_summary(frame, save, read, assert_same_exam, name):
    scores = frame("new_scores").rename(columns={"id": "Name"}).replace("C080", name)
    with pytest.raises(eq.InputError, match="new_keep_lines=81"):
        read(save(scores), "old_scores.csv")
    assert_same_exam(read(save(scores), "old_scores.csv", new_keep_lines=81))


def test_items_named_by_letter_or_number(frame, save, read, assert_same_exam):
    def named(labels):
        return save(frame("new_items").set_axis(["id", *labels], axis=1))

    for labels in (range(1, 21), range(1020, 1000, -1)):
        assert_same_exam(read(named(labels), anchor_items=POSITIONS))
    lettered = named("efghijklmnopqrstuvwx")
    assert_same_exam(read(lettered, anchor_items=POSITIONS, max_scores="20,20,6"))
    from_zero = read(named(range(20)), "old_scores.csv", anchor_items="2,5,8,11,14,17")
    assert_same_exam(from_zero)


def test_maxima(frame, read):
    def stated(side, top):
        names = {"total": f"Total (out of {top})", "anchor": "Anchor /6"}
        return frame(f"{side}_scores").rename(columns=names)

    with pytest.raises(eq.InputError, match="max_scores="):
        read(stated("new", 22), frame("old_scores"))
    assert read(stated("new", 22), stated("old", 20)).data.max_scores == (22, 20, 6)
    with pytest.raises(eq.InputError, match="new form at 20, but its file makes it 22"):
        read(stated("new", 22), "old_scores.csv")
    with pytest.raises(eq.InputError, match="new form at 21, but its file makes it 20"):
        read(frame("new_items"), max_scores=(21, 20, 6))


@pytest.mark.parametrize("name", ["lucky", "bonus1"])
def test_a_column_that_may_be_an_item(frame, read, assert_same_exam, name):
    items = frame("new_items").assign(**{name: [0, 1] * 40})
    with pytest.raises(eq.InputError, match=f"ignore_columns={name}"):
        read(items)
    assert_same_exam(read(items, ignore_columns=name))
    assert_same_exam(read(items, max_scores=(20, 20, 6)))
    assert_same_exam(read(items.assign(Total=frame("new_scores")["total"])))
    assert read(items, new_items="2-22").data.max_scores[0] == 21


def test_a_larger_item_is_not_dropped_silently(frame, read):
    items = frame("new_items").assign(Essay=range(80)).eval("Essay = Essay % 16")
    with pytest.raises(eq.InputError, match="whether Essay should count"):
        read(items)
    assert read(items, item_max="essay=15").data.max_scores[0] == 35


def test_totals_are_checked_against_the_items(frame, read, assert_same_exam):
    items, total = frame("new_items"), frame("new_scores")["total"]
    assert_same_exam(read(items.assign(Score=total * 5)))
    with pytest.raises(eq.InputError, match="new_total_from=items"):
        read(items.assign(Total=total - items["N1"]))
    with pytest.raises(eq.InputError, match="in line 5 "):
        read(items.assign(Total=total.mask(total.index == 3, 0)))


def test_ambiguous_tables(frame, save, read, assert_same_exam):
    scores = frame("new_scores")
    tally = scores.groupby(["total", "anchor"]).size().rename("heads").reset_index()
    assert_same_exam(read(save(scores, header=False), "old_scores.csv"))
    bare = save(scores.assign(paper=scores.total - scores.anchor), header=False)
    for new, message, options in [
        (
            scores.assign(moderated=scores["total"].clip(lower=8)),
            "total_column=",
            {"total_column": "total"},
        ),
        (tally, "count_column=heads", {"new_count_column": "heads"}),
        (bare, "total_column=", {"new_total_column": 2, "new_anchor_column": 3}),
    ]:
        with pytest.raises(eq.InputError, match=message):
            read(new, "old_scores.csv")
        assert_same_exam(read(new, "old_scores.csv", **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchor": None}, "anchor=internal"),
        ({"max_score": 20}, "max_scores"),
        ({"key": "ABC"}, "new_key"),
        ({"step": "half"}, "must be a number"),
        ({"attempts": "worst"}, "first, last"),
        ({"sheet": "June"}, "only to a workbook"),
        ({"D": 1.7}, "only to item parameters"),
        ({"anchor_items": "3,6"}, "only to a file of items"),
        ({"ignore_columns": "nothing"}, "not one of its columns"),
        ({"group_column": "id"}, "identify people"),
        ({"new_form": "B"}, "form_column="),
        ({"encoding": "klingon"}, "not known"),
    ],
)
def test_wrong_options(exam, read, options, message):
    with pytest.raises(eq.InputError, match=message):
        read(exam / "new_scores.csv", "old_scores.csv", **options)


def test_limits(save, read, monkeypatch):
    for content, message in [
        (gzip.compress(b"\n" * 5_100_000, 1), "5,000,000 rows"),
        ("1," * 6000, "5,000 columns"),
        ("total,anchor\n600,3\n590,4\n", "outside 0 to 20"),
        ("total,anchor,count\n6,3,5000000\n9,4,1\n", "5,000,000 examinees"),
    ]:
        with pytest.raises(eq.InputError, match=message):
            read(save(content), "old_scores.csv")
    monkeypatch.setattr(sources, "MAX_BYTES", 10_000)
    packed = gzip.compress(b"0" * 20_000)
    for content in (b"0" * 20_000, packed, gzip.compress(packed)):
        with pytest.raises(eq.InputError, match="MB"):
            read(save(content))


def test_long_files_are_read_in_chunks(exam, read, assert_same_exam, monkeypatch):
    monkeypatch.setattr(grid, "_CHUNK_CELLS", 100)
    assert_same_exam(read(exam / "new_workbook.xlsx"))


def outcome(read, *arguments, **options):
    try:
        reading = read(*arguments, **options)
    except eq.InputError as error:
        return str(error)
    return repr(
        [reading, reading.data.x_items and reading.data.x_items.names, *map(vars, reading.files)]
    )


def test_nobody_is_named(exam, frame, save, read):
    who = {"Name": [f"Secret Person{n}" for n in range(80)]}
    who["Email"] = [f"secret{n}@example.org" for n in range(80)]
    scores = frame("new_scores").drop(columns="id").assign(**who)
    items = frame("new_items").drop(columns="id").assign(**who)
    surnames = [f"Secret{a}{b}, Jo" for a in "abcdefgh" for b in "abcdefghij"]
    moodle = (exam / "new_moodle.csv").read_text().replace("Candidate", "Secret")
    cases = [
        (scores, {}),
        (pd.concat([scores, scores]), {}),
        (scores, {"new_total_column": "Name"}),
        (scores, {"new_anchor_column": "Email"}),
        (scores, {"new_group_column": "Name"}),
        (scores, {"new_form_column": "Name"}),
        (scores, {"new_item_column": "Name"}),
        (scores, {"new_item_column": "Name", "new_id_column": "Email"}),
        (save(scores, header=False), {}),
        (save(scores), {"new_header_line": 2}),
        (save("Prepared by,Secret Person\n" + scores.to_csv(index=False)), {}),
        (items, {"new_items": "1-22"}),
        (save(items.set_index("Name").T, index=True), {}),
        (save(items.set_index("Email").T, index=True), {}),
        (save(frame("new_items").iloc[:, 1:].set_axis(surnames).T, index=True), {}),
        (save(moodle), {}),
        (save(moodle.replace("14.00,1.00", "14.00,Secret", 1)), {}),
        (save(moodle), {"new_separator": ";"}),
        (save(moodle), {"new_layout": "fixed_width"}),
    ]
    for new, options in cases:
        assert "secret" not in outcome(read, new, anchor_items=POSITIONS, **options).lower(), (
            options
        )
    assert read(scores, "old_scores.csv").candidates()["id"].iloc[0] == "secret0@example.org"


def damaged(content, rng):
    content = bytearray(content)
    pieces = [b",", b";", b'"', b"\n", b"\r", b" ", b"\t", b"-", b"9e99", b"\xff", b"Total", b"#"]
    for _ in range(rng.choice([1, 2, 8, 40])):
        at = rng.randrange(min(len(content), rng.choice([60, len(content)])) + 1)
        insert = rng.choice([*pieces, b"", rng.randbytes(2), content[at // 2 : at // 2 + 30]])
        content[at : at + rng.choice([0, 1, 1, 20])] = insert
    return bytes(content[: rng.choice([None, None, None, rng.randrange(len(content) + 1)])])


def test_any_bytes_give_a_result_or_our_error(exam, samples, save, read):
    rng = random.Random(1)
    values = ["1", "2", "0", "id", "total", "A*", "1-3", "", "*", "[", "ABCD", "utf-16", "1e9"]
    results = 0
    for path in [
        *sorted(exam.iterdir()),
        *sorted(samples.glob("*.csv")),
        *samples.glob("*.PAR"),
        *samples.glob("*.txt"),
    ]:
        options = {"anchor_items": "A*" if "long" in path.name else POSITIONS}
        options |= {"new_key": exam / "new_key.txt"} if path.suffix == ".dat" else {}
        for _ in range(FUZZ_ROUNDS):
            file = save(damaged(path.read_bytes(), rng))
            option = rng.choice([*READING.values()])
            stray = (
                {option.name: rng.choice([*values, "best", "long", "external"])}
                if rng.random() < 0.3
                else {}
            )
            try:
                if "mirt" in path.name or path.suffix == ".PAR":
                    eq.read_parameters(file, D=1)
                elif "scale" in path.name:
                    eq.read_scale_table(file)
                elif "key" in path.name:
                    read(exam / "new_letters.dat", new_key=file, **options)
                else:
                    reading = read(file, **options | stray)
                    lines = [n for own in reading.files[0].left_out.values() for n in own]
                    assert len(lines) == len(set(lines))
                results += 1
            except eq.InputError:
                pass
    assert results > FUZZ_ROUNDS


def test_the_manual_runs(capsys):
    page = (Path(__file__).parents[2] / "book" / "manual" / "files.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "N = 1,655" in capsys.readouterr().out
