"""However headings and columns change, the scores stay the same or there is a question."""

import random

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq

WORDS = [
    *("Total", "Score", "Sum", "Average", "Max", "Anchor", "id", "Name", "Age", "Consent", "Form"),
    *(
        "Attempt",
        "Key",
        "Item",
        "Count",
        "Note",
        "Gesamt",
        "Punkte",
        "Оцінка",
        "合計",
        "Prénom",
        "",
    ),
]
NOTES = [
    "late",
    "",
    "see file 12",
    "absent last term",
    "10 min extra",
    "3",
    "A",
    "#1",
    "Total",
    "é",
]


def renamed(rows, rng):
    """One heading becomes another word, or every heading is translated."""
    if rng.random() < 0.7:
        return rows.rename(columns={rng.choice([*rows]): rng.choice(WORDS)})
    pattern = rng.choice(["Frage {}", "{}-й", "問{}", "P_{}"])
    return rows.rename(columns=lambda name: pattern.format(name))


def reordered(rows, rng):
    return rows.iloc[:, rng.sample(range(rows.shape[1]), rows.shape[1])]


def annotated(rows, rng):
    notes = rng.choices(rng.sample(NOTES, rng.randint(1, 4)), k=len(rows))
    rows = rows.copy()
    rows.insert(rng.randint(0, rows.shape[1]), rng.choice(WORDS), notes, allow_duplicates=True)
    return rows


@pytest.mark.parametrize("change", [renamed, reordered, annotated])
@pytest.mark.parametrize("kind", ["scores", "items", "items and total"])
def test_a_score_never_changes_without_a_question(frame, save, kind, change):
    new, old = (frame(f"{side}_{kind.split()[0]}") for side in ("new", "old"))
    right = frame("new_scores")
    new = new.assign(Total=right.total) if kind == "items and total" else new
    options = {"max_scores": "20,20,6"} if kind == "scores" else {}
    results = 0
    for seed in range(15):
        try:
            exam = eq.read_exam(
                save(change(new, random.Random(seed))), old, anchor="internal", **options
            )
        except eq.InputError:
            continue
        assert exam.scores().total.tolist() == right.total.tolist(), seed
        # An anchor item under another name is no longer known for one, and still counts.
        if exam.data.max_scores[2] == 6:
            assert exam.scores().anchor.tolist() == right.anchor.tolist(), seed
            results += 1
        else:
            assert change is renamed
    assert results >= {reordered: 15, annotated: 1, renamed: 0}[change]


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_exam_raises_no_question(seed):
    rng = np.random.default_rng(seed)
    size, length = rng.choice([20, 60, 400]), rng.choice([12, 30, 60])
    anchor = rng.normal(size=length // 3)
    forms = []
    for own in "NO":
        difficulty = np.r_[anchor, rng.normal(size=length - anchor.size)]
        chance = 0.15 + 0.85 / (1 + np.exp(difficulty - rng.normal(size=(size, 1))))
        marks = np.where(rng.random(chance.shape) < 0.03, np.nan, rng.random(chance.shape) < chance)
        names = [f"{'A' if j < anchor.size else own}{j + 1}" for j in range(length)]
        forms.append(
            pd.DataFrame(marks, columns=names).assign(Site=rng.choice(["north", "south"], size))
        )
    exam = eq.read_exam(*forms, anchor="internal")
    assert exam.scores().total.tolist() == forms[0].drop(columns="Site").sum(axis=1).tolist()
