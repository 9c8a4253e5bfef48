"""How often a wrong key is found and a sound exam held; precision against split halves.

    python benchmarks/audit.py [keys] [precision] [--exams FOLDER] [--reps N]

All candidates are real. The bundled exams are ADM's old form and two PISA booklets. FOLDER may add
others, each a CSV file of item scores, or of chosen options with a one-column NAME_key.csv beside
it. Prints the tables of the manual's page on items and precision.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import equate_lib as eq
from equate_lib.data import FormItems
from equate_lib.diagnostics.item_analysis import Answers
from equate_lib.diagnostics.keys import doubted_keys

Rows = Iterator[dict[str, Any]]
SIZES = (30, 100, 300, 1000)


class Exam(NamedTuple):
    scores: pd.DataFrame
    choices: pd.DataFrame | None = None


def exams(folder: Path | None) -> dict[str, Exam]:
    booklets = eq.datasets.pisa_responses()
    found = {"adm": Exam(eq.datasets.adm_responses()[1])}
    found |= {f"pisa {number}": Exam(booklets[number].dropna()) for number in (2, 8)}
    for path in sorted(folder.glob("*.csv")) if folder else ():
        if (key := path.with_stem(f"{path.stem}_key")).exists():
            choices = pd.read_csv(path, dtype=str)
            right = choices == pd.read_csv(key, dtype=str).iloc[:, 0].to_numpy()
            found[path.stem] = Exam(right.astype(int), choices)
        elif not path.stem.endswith("_key"):
            found[path.stem] = Exam(pd.read_csv(path).fillna(0))
    return found


def sitting(exam: Exam, items: Any, anchor: int, n: int, rng: np.random.Generator) -> Answers:
    rows = rng.choice(len(exam.scores), n, replace=False)
    roles = np.where(np.arange(len(items)) < anchor, "anchor", "scored")
    sheet = pd.DataFrame({"role": roles, "points": exam.scores[items].max()})
    choices = pd.DataFrame() if exam.choices is None else exam.choices[items].iloc[rows]
    return Answers(sheet, exam.scores[items].iloc[rows].astype(float), choices)


def miskeyed(exam: Exam, form: Answers, rng: np.random.Generator) -> tuple[Answers, str, Any]:
    """One right-or-wrong item keyed to a distractor; also the item, and its right option."""
    item, marks = rng.choice(form.sheet.index[form.sheet.points == 1]), form.marks.copy()
    if exam.choices is None:
        # A third of those who erred are taken to have chosen the keyed option.
        marks[item] = (marks[item] == 0) * (rng.random(len(marks)) < 1 / 3) * 1.0
        return Answers(form.sheet, marks), item, None
    chosen, right = exam.choices[item], exam.scores[item] == 1
    marks[item] = (form.choices[item] == rng.choice(chosen[~right].value_counts().index[:3])) * 1.0
    return Answers(form.sheet, marks, form.choices), item, chosen[right].iloc[0]


def keys(found: dict[str, Exam], reps: int, rng: np.random.Generator) -> Rows:
    """Two forms with 30% in common, of 40 items or, every other time, all that the exam has."""
    for name, exam in found.items():
        for n in (n for n in SIZES if n <= len(exam.scores)):
            outcomes = []
            for rep in range(reps):
                order = rng.permutation(exam.scores.columns)
                length = len(order) if rep % 2 else min(40, len(order))
                anchor = round(0.3 * length)
                items = order[:length], np.r_[order[:anchor], order[anchor:][anchor - length :]]
                new, old = (sitting(exam, own, anchor, n, rng) for own in items)
                for options in (False, True)[: 1 + (exam.choices is not None)]:
                    judged = [
                        form if options else Answers(form.sheet, form.marks) for form in (new, old)
                    ]
                    doubts = doubted_keys(*judged)
                    sound = {"sound held": any(key.likely for key in doubts)}
                    outcomes.append({"options": options, **sound, "sound doubted": bool(doubts)})
                    if rep % 4 < 2:
                        outcomes += searched(exam, new, old, options, rng)
            for options, rows in pd.DataFrame(outcomes).astype(float).groupby("options"):
                yield {"exam": name, "N": n, **rows.mean(), "options": bool(options)}


def searched(exam: Exam, new: Answers, old: Answers, options: bool, rng: Any) -> Rows:
    """The search's outcome when one item of each form is miskeyed."""
    faults = {"new": miskeyed(exam, new, rng), "old": miskeyed(exam, old, rng)}
    forms = [form if options else Answers(form.sheet, form.marks) for form, _, _ in faults.values()]
    doubts = {(key.form, key.item): key for key in doubted_keys(*forms)}
    for form, (_, item, right) in faults.items():
        key = doubts.get((form, item))
        row = {"options": options, "miskey held": bool(key and key.likely), "named": bool(key)}
        yield row | ({"right option": key.option == right} if key and options else {})


def precision(found: dict[str, Exam], reps: int, rng: np.random.Generator) -> Rows:
    """Items are paired by worth and difficulty, and each pair is split at random."""
    views: dict[str, Any] = {
        "responses": lambda data: partial(eq.precision, data),
        "total and anchor": lambda data: partial(eq.precision, data.scores_only()),
        "total alone": lambda data: partial(eq.precision, data.as_random_groups()),
        "total and alpha": lambda data: partial(
            eq.precision, data.as_random_groups(), reliability=eq.precision(data).reliability
        ),
    }
    for name, exam in found.items():
        scores, points = exam.scores.to_numpy(int), exam.scores.max().to_numpy()
        by_worth = [np.flatnonzero(points == worth) for worth in np.unique(points)]
        in_order = [items[np.argsort(scores[:, items].mean(axis=0))] for items in by_worth]
        pairs = np.concatenate([items[: items.size // 2 * 2].reshape(-1, 2) for items in in_order])
        misses: dict[str, list[Any]] = {view: [] for view in views}
        for _ in range(max(1, reps // 4)):
            halves = rng.permuted(pairs, axis=1).T
            forms = [as_data(scores[:, j], points[j], rng) for j in (*halves, halves.ravel())]
            totals = [scores[:, j].sum(axis=1) for j in halves]
            for view, seen in views.items():
                misses[view].append(against_halves(*map(seen, forms), *totals))
        for view, rows in misses.items():
            consistency, csem = np.abs(np.mean(rows, axis=0)).max(axis=1)
            yield {"exam": name, "from": view, "consistency": consistency, "csem": csem}


def as_data(scores: Any, points: Any, rng: np.random.Generator) -> eq.NeatData:
    names = [str(j) for j in range(points.size)]
    anchor = rng.choice(names, max(2, round(0.3 * points.size)), replace=False).tolist()
    form = FormItems.laid_out(names, anchor, "internal", responses=scores, points=points)
    return eq.NeatData.from_items(form, form, anchor="internal")


def against_halves(first: Any, second: Any, whole: Any, a: Any, b: Any) -> Any:
    """Misses in consistency at three cuts, and relative misses in the error in three thirds."""
    consistency = []
    for share in (0.15, 0.5, 0.85):
        on_a = np.quantile(a, share, method="nearest")
        on_b = min(np.unique(b), key=lambda cut: abs(np.mean(b >= cut) - np.mean(a >= on_a)))
        halves = (first, on_a), (second, on_b)
        said: Any = [half(cut=cut).consistency for half, cut in halves]
        consistency.append(np.mean(said) - np.mean((a >= on_a) == (b >= on_b)))
    # The halves' difference has the same error variance as their sum.
    thirds, csem = pd.qcut(a + b, 3, labels=False), whole().csem[a + b]
    ratios = [np.mean(csem[thirds == k] ** 2) / np.var((a - b)[thirds == k]) for k in range(3)]
    return consistency, np.sqrt(ratios) - 1


def main() -> None:
    studies = {"keys": keys, "precision": precision}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--exams", type=Path)
    parser.add_argument("--reps", type=int, default=40)
    options = parser.parse_args()
    for name in options.studies:
        rows = studies[name](exams(options.exams), options.reps, np.random.default_rng(1))
        table = pd.DataFrame(rows)
        print(name, table.round(3).to_string(index=False), sep="\n", flush=True)
        if name == "keys":
            print(table.groupby(["options", "N"]).mean(numeric_only=True).round(3))


if __name__ == "__main__":
    main()
