"""What 3E+ promises besides accuracy, measured.

    python benchmarks/accuracy_checks.py          # every check
    python benchmarks/accuracy_checks.py seeds steps

Each check's results go to accuracy_<check>.csv.
"""

import argparse
from collections.abc import Callable
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import (
    RESULTS,
    RIVALS,
    SEED,
    SIZES,
    Rival,
    compare,
    gaps,
    run,
    trial,
)
from accuracy_exams import EXAMS, draw

import equate_lib as eq
from equate_lib.ensembles.plus.result import PlusConversion
from equate_lib.ensembles.plus.weighing import central_scores

GAPS = gaps("adm")
COVERAGE_CASES = [
    *product(("adm", "schools", "languages"), ("responses", "scores")),
    ("schools_mixed", "responses"),
    ("adm_leak", "responses"),
]
CHANGES: dict[str, tuple[Any, Any]] = {
    "linked": (False, True),
    "criterion": ("examinee", "function"),
    "variance": (False, True),
    "monotone": (False, True),
    "latent_trait": (False, True),
}


def _plus(data: eq.NeatData, **options: Any) -> PlusConversion:
    result = eq.equate(data, "3e_plus", **options)
    assert isinstance(result, PlusConversion)
    return result


def steps(seed: int, reps: int = 15) -> pd.DataFrame:
    """The accuracy of 3E as its five changes are made one after another, at 200 a form."""

    def after(made: int) -> Rival:
        options = {name: pair[j < made] for j, (name, pair) in enumerate(CHANGES.items())}
        return lambda case, seed: eq.equate(case.data, "3e_plus", rng=seed, **options)

    labels = ["3e", *(f"+ {name}" for name in CHANGES)]
    return run("adm", {label: after(made) for made, label in enumerate(labels)}, reps, seed, [200])


def directions(seed: int, reps: int = 60) -> pd.DataFrame:
    """The accuracy at 50 a form with each gap's direction fixed, so that a bias can be lucky."""
    frames = []
    for number, (group_gap, form_gap) in enumerate(product((-0.5, 0.1, 0.5), (-0.5, 0.5))):
        streams = np.random.default_rng([seed + 4, number]).spawn(reps)
        cases = (EXAMS["adm"](50, group_gap, form_gap, rng) for rng in streams)
        rivals = {"3e_plus": RIVALS["3e_plus"]}
        frame = compare([trial(case, rivals, rep) for rep, case in enumerate(cases)])
        frames.append(frame.assign(group_gap=group_gap, form_gap=form_gap))
    return pd.concat(frames).set_index(["group_gap", "form_gap", "method"]).reset_index()


def coverage(seed: int, reps: int = 24) -> pd.DataFrame:
    """How often 95% intervals hold the truth, over the middle 90% of group X."""
    rows = []
    for (exam, route), n in product(COVERAGE_CASES, SIZES):
        for rep, (group_gap, form_gap) in zip(range(reps), cycle(gaps(exam))):
            case = draw(exam, n, group_gap, form_gap, seed + 1, rep)
            data = case.data if route == "responses" else case.data.scores_only()
            lower, upper = _plus(data, se_reps=40, rng=rep).interval().to_numpy().T
            covered = (lower <= case.truth) & (case.truth <= upper)
            rows.append((exam, route, n, covered[central_scores(case.shares)].mean()))
    frame = pd.DataFrame(rows, columns=["exam", "route", "n", "covered"])
    groups = frame.groupby(["exam", "route", "n"], sort=False).covered
    return groups.agg(coverage="mean", se="sem", reps="size").reset_index()


def seeds(seed: int, reps: int = 1) -> pd.DataFrame:
    """With learners stacked, a central score's range over ten seeds, and the error reported."""
    rows = []
    for n, (group_gap, form_gap), rep in product(SIZES, GAPS, range(reps)):
        case = draw("adm", n, group_gap, form_gap, seed + 2, rep)
        central = central_scores(case.data.x_frequencies)
        results = [_plus(case.data, learners=eq.LEARNERS, rng=rng) for rng in range(10)]
        tables = np.array([result.equated[central] for result in results])
        reported = np.mean([result.monte_carlo_error[central] ** 2 for result in results])
        rows.append((n, np.ptp(tables, axis=0).max(), tables.var(axis=0, ddof=1).mean(), reported))
    groups = pd.DataFrame(rows, columns=["n", "range", "variance", "reported"]).groupby("n")
    columns = {
        "median_range": groups["range"].median(),
        "largest_range": groups["range"].max(),
        "sd_over_seeds": np.sqrt(groups["variance"].mean()),
        "sd_reported": np.sqrt(groups["reported"].mean()),
        "samples": groups.size(),
    }
    return pd.DataFrame(columns).reset_index()


def _bad_learners(rng: np.random.Generator) -> dict[str, eq.Method]:
    """Spoiled copies of a good learner. All stay on the scale, so that only the last looks ill."""
    spoilers: dict[str, Callable[[Any], Any]] = {
        "three_too_high": lambda e: e + 3,
        "three_too_low": lambda e: e - 3,
        "noisy": lambda e: e + rng.normal(0, 2, (*e.shape[:-1], 1)),
        "flattened": lambda e: 10 + e / 2,
        "constant": lambda e: 20 + 0 * e,
        "reversed": lambda e: 40 - e,
    }

    def spoiled(name: str) -> eq.Method:
        def table(data: eq.NeatData) -> Any:
            return spoilers[name](eq.equate(data, "tucker_circle_arc").equated).clip(0, 40)

        return eq.Method(name, table, batched=True)

    return {name: spoiled(name) for name in spoilers}


def bad_learners(seed: int, reps: int = 1) -> pd.DataFrame:
    """How far six bad learners move the table: the RMS over group X, in score points."""
    rows = []
    for n, (group_gap, form_gap), rep in product(SIZES, GAPS, range(reps)):
        case = draw("adm", n, group_gap, form_gap, seed + 3, rep)
        good: dict[str, Any] = {name: name for name in eq.LEARNERS}
        sets = (good, good | _bad_learners(np.random.default_rng(rep)))
        for method in ("equal_weights", "3e", "3e_plus"):
            before, after = (
                eq.Ensemble(learners)(case.data)
                if method == "equal_weights"
                else eq.equate(case.data, method, learners=learners, rng=rep)
                for learners in sets
            )
            rows.append((method, n, np.sqrt((after.equated - before.equated) ** 2 @ case.shares)))
    groups = pd.DataFrame(rows, columns=["method", "n", "moved"]).groupby(["method", "n"])
    return groups.moved.agg(mean="mean", largest="max", samples="size").reset_index()


CHECKS: dict[str, Callable[..., pd.DataFrame]] = {
    check.__name__: check for check in (steps, directions, coverage, seeds, bad_learners)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)}; by default all")
    parser.add_argument("--reps", type=int, help="replications a condition")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"unknown checks {sorted(unknown)}; choose from {', '.join(CHECKS)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.checks or CHECKS:
        frame = CHECKS[name](arguments.seed, *([arguments.reps] if arguments.reps else []))
        frame.round(4).to_csv(arguments.out / f"accuracy_{name}.csv", index=False)
        if name == "steps":
            frame = frame.groupby("method", sort=False)[["ratio", "falling"]].mean().reset_index()
        print(name, frame.round(3).to_string(index=False), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
