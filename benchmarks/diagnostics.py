"""False alarms and power of the anchor screen and the invariance check; coverage of cuts.

    python benchmarks/diagnostics.py [screen] [invariance] [cuts] [--reps N]

All data are simulated. Prints the tables of the manual's pages on checks and decisions.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import equate_lib as eq
from equate_lib.data import FormItems
from equate_lib.populations.simulated import Population

Rows = Iterator[dict[str, Any]]


def random_exam(rng: np.random.Generator, n: int, anchor: int, gap: float, fault: str) -> Any:
    """Fresh 3PL forms with 28 items of their own; the faults are in X's first anchor items."""
    common = rng.lognormal(-0.1, 0.3, anchor), rng.normal(0, 0.8, anchor)
    forms = []
    for form, mean in (("x", -gap), ("y", 0)):
        a = np.r_[common[0], rng.lognormal(-0.1, 0.3, 28)]
        b = np.r_[common[1], rng.normal(0, 0.8, 28)]
        if form == "x":
            b[0] -= {"drift 0.5": 0.5, "drift 1": 1.0}.get(fault, 0)
        chance = eq.ItemParameters(a, b, np.full(a.size, 0.2)).probability(rng.normal(mean, 1, n))
        right = rng.random(chance.shape) < chance
        if form == "x" and fault == "miskey":
            # The key names one of three wrong options, which a third of those who erred chose.
            right[:, 0] = ~right[:, 0] & (rng.random(n) < 1 / 3)
        names = [f"v{j}" if j < anchor else f"{form}{j}" for j in range(a.size)]
        forms.append(FormItems.laid_out(names, names[:anchor], "internal", responses=right * 1))
    return eq.NeatData.from_items(*forms, anchor="internal")


def screen(reps: int, rng: np.random.Generator) -> Rows:
    designs = [(n, 12, 0.3) for n in (30, 100, 300, 1500)]
    for n, anchor, gap in [*designs, (1500, 12, 1.0), (300, 4, 0.3), (300, 30, 0.3)]:
        row: dict[str, Any] = {"N": n, "anchor": anchor, "gap": gap}
        for fault in ("none", "drift 0.5", "drift 1", "miskey"):
            exams = (random_exam(rng, n, anchor, gap, fault) for _ in range(reps))
            flagged = [eq.screen_anchor(exam).flagged for exam in exams]
            if fault == "none":
                row["false alarm"] = np.mean([bool(items) for items in flagged])
            else:
                row[fault] = np.mean([items[:1] == ("v0",) for items in flagged])
        row["sound item too"] = np.mean([bool({*items} - {"v0"}) for items in flagged])
        yield row


def invariance(reps: int, rng: np.random.Generator) -> Rows:
    """Two subgroups of equal ability; for the second, X's own items may be harder."""
    even = Population.simple(gap=0.3)
    harder = replace(even, x=Population.simple(difficulty=0.3).x)
    for n in (40, 200, 1000):
        row: dict[str, Any] = {"N a subgroup": n}
        for name, second in (("invariant", even), ("harder for one", harder)):
            results = []
            for _ in range(reps):
                parts = [population.sample(n, rng=rng) for population in (even, second)]
                counts = [[part.x_counts for part in parts], [part.y_counts for part in parts]]
                data = eq.NeatData.from_counts(*np.sum(counts, axis=1), anchor="internal")
                results.append(eq.subgroup_invariance(data, *map(people, counts), rng=rng))
            if second is even:
                row["REMSD"] = np.sqrt(np.mean([result.remsd**2 for result in results]))
                row["noise"] = np.sqrt(np.mean([result.noise**2 for result in results]))
            codes = [[note.code for note in result.notes] for result in results]
            row[f"warned, {name}"] = np.mean(["not_invariant" in found for found in codes])
        yield row


def people(tables: list[Any]) -> pd.DataFrame:
    counts = np.array(tables, dtype=int)
    cells = np.repeat(np.indices(counts.shape).reshape(3, -1).T, counts.ravel(), axis=0)
    return pd.DataFrame(cells, columns=["group", "total", "anchor"])


def cuts(reps: int, rng: np.random.Generator) -> Rows:
    """Whether the interval holds the cut that the method would give in the whole population."""
    population, method = Population.simple(gap=0.3, difficulty=0.2), "chained_linear"
    limit = eq.equate(population.expected(), method).equated
    for n in (50, 200, 1000):
        covered, widths = [], []
        for _ in range(reps):
            cut = rng.uniform(18, 30)
            boot = eq.bootstrap(population.sample(n, rng=rng), method, reps=400, rng=rng)
            table = eq.scale_table(boot.estimates[method], raw_cuts=cut)
            found = eq.cut_scores(table, boot).to_frame().iloc[0]
            covered.append(found.lower <= np.argmax(limit >= cut) <= found.upper)
            widths.append(found.upper - found.lower + 1)
        yield {"N": n, "covered": np.mean(covered), "scores in the interval": np.mean(widths)}


def main() -> None:
    studies = {"screen": screen, "invariance": invariance, "cuts": cuts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--reps", type=int, default=200)
    options = parser.parse_args()
    for name in options.studies:
        rows = studies[name](options.reps, np.random.default_rng(1))
        print(name, pd.DataFrame(rows).round(3).to_string(index=False), sep="\n", flush=True)


if __name__ == "__main__":
    main()
