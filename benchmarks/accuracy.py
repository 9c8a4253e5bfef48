"""How near 3E+ and its rivals come to the true equating function.

    python benchmarks/accuracy.py                 # every exam
    python benchmarks/accuracy.py adm --reps 10 --out /some/folder
    python benchmarks/accuracy.py --methods 3e    # run this again, and keep the other rows
    python benchmarks/accuracy.py --summary       # the tables of the stored results

Each exam's results go to accuracy_<exam>.csv, one row a condition and method. `falling` is the
share of tables that decrease. The method's RMSE is divided by that of a baseline in the same
condition, and each such ratio has a paired Monte Carlo error:

    ratio       the best of the eight learners, chosen in hindsight
    ratio_nine  the best of those and Levine's line
    ratio_told  3E+ with the faulty items taken out of the anchor, where there are any
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_exams import EXAMS, FAULTY, MIXED, REAL_GROUPS, SIMULATED, Case, draw

import equate_lib as eq
from equate_lib._util.progress import progress_bar

RESULTS = Path(__file__).parent / "results"
SEED = 2026
SIZES = (50, 200, 1000)
REPS = {"adm": 70, "pisa": 50, "adm_external": 15}
USUAL_REPS = 20
CONDITION = ["exam", "n", "group_gap", "forms"]
CLASSICAL = (*eq.LEARNERS, "levine_linear")
BASELINES = {"ratio": eq.LEARNERS, "ratio_nine": CLASSICAL, "ratio_told": ("3e_plus_told",)}

Rival = Callable[[Case, int], eq.Conversion]
RIVALS: dict[str, Rival] = {
    "3e_plus": lambda case, seed: eq.equate(case.data, "3e_plus", rng=seed),
    "3e_plus_scores": lambda case, seed: eq.equate(case.data.scores_only(), "3e_plus", rng=seed),
    "irt_observed_score": lambda case, seed: eq.equate(
        case.data, "irt_observed_score", link="concurrent"
    ),
    "equal_weights": lambda case, seed: eq.Ensemble(eq.LEARNERS)(case.data),
    "3e": lambda case, seed: eq.equate(case.data, "3e", rng=seed),
    "3e_plus_told": lambda case, seed: eq.equate(
        eq.drop_anchor_items(case.data, case.faulty_items), "3e_plus", rng=seed
    ),
}


def rivals_on(exam: str) -> list[str]:
    """The methods that an exam is a test of, besides the classical ones."""
    if exam in FAULTY:
        return ["3e_plus", "3e_plus_told"]
    if exam in (*REAL_GROUPS, *MIXED):
        return ["3e_plus", "3e_plus_scores", "irt_observed_score"]
    return [name for name in RIVALS if name != "3e_plus_told"]


def gaps(exam: str) -> list[tuple[float, float | None]]:
    """An exam's pairs of group gap and form gap. None deals the items at random.

    Real groups have their own gap, and 0 stands for it.
    """
    if exam in REAL_GROUPS:
        return [(0.0, None)]
    if exam in FAULTY:
        return [(0.3, None)]
    if exam in (*SIMULATED, "mixed", "mixed_choice_anchor"):
        return [(0.1, None), (0.5, 0.5)]
    return list(product((0.1, 0.5), (0.0,) if exam == "adm_matched" else (None, 0.5)))


def trial(case: Case, rivals: Mapping[str, Rival], seed: int) -> pd.DataFrame:
    """Each method's squared error on one sample, and whether its table falls."""
    learners = {name: lambda case, _, name=name: eq.equate(case.data, name) for name in CLASSICAL}
    rows = {}
    for name, rival in {**learners, **rivals}.items():
        try:
            result = rival(case, seed)
            rows[name] = (case.squared_error(result.equated), float(result.decreases.any()))
        except eq.FitError:
            rows[name] = (np.nan, np.nan)
    return pd.DataFrame(rows, index=["squared_error", "falling"])


def compare(trials: list[pd.DataFrame]) -> pd.DataFrame:
    """One condition's results, one row a method."""
    errors = pd.DataFrame([frame.loc["squared_error"] for frame in trials]).reset_index(drop=True)
    mse = errors.mean()
    columns = {"rmse": np.sqrt(mse)}
    for name, baselines in BASELINES.items():
        if set(baselines) <= set(errors):
            best = mse[list(baselines)].idxmin()
            columns[name] = np.sqrt(mse / mse[best])
            # The delta method, on errors that share their samples.
            relative = (errors / mse).sub(errors[best] / mse[best], axis=0)
            columns[f"{name}_se"] = columns[name] * relative.sem() / 2
    columns |= {
        "falling": pd.DataFrame([frame.loc["falling"] for frame in trials]).mean(),
        "reps": errors.count(),
        "failed": errors.isna().sum(),
    }
    return pd.DataFrame(columns).rename_axis("method").reset_index()


def run(
    exam: str, rivals: Mapping[str, Rival], reps: int, seed: int, sizes: Sequence[int] = SIZES
) -> pd.DataFrame:
    conditions, frames = list(product(sizes, gaps(exam))), []
    with progress_bar(len(conditions), exam, None) as bar:
        for n, (group_gap, form_gap) in conditions:
            cases = (draw(exam, n, group_gap, form_gap, seed, rep) for rep in range(reps))
            frame = compare([trial(case, rivals, rep) for rep, case in enumerate(cases)])
            forms = "random" if form_gap is None else "apart" if form_gap else "matched"
            frames.append(frame.assign(exam=exam, n=n, group_gap=group_gap, forms=forms))
            bar.update(1)
    return pd.concat(frames).set_index([*CONDITION, "method"]).reset_index()


def summary(results: pd.DataFrame, ratio: str = "ratio") -> pd.DataFrame:
    """Each method's mean ratio over an exam's conditions, its error, and the worst ratio."""
    return results.groupby(["exam", "method"], sort=False).agg(
        mean=(ratio, "mean"),
        se=(f"{ratio}_se", lambda se: np.sqrt((se**2).sum()) / len(se)),
        worst=(ratio, "max"),
        falling=("falling", "mean"),
        failed=("failed", "sum"),
    )


def updated(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Fresh results, with the stored rows of the methods that were not run on the same samples."""
    old, new = (frame.set_index([*CONDITION, "method"]) for frame in (stored, fresh))
    learners = [frame.rmse[frame.index.isin(eq.LEARNERS, "method")] for frame in (old, new)]
    if not (learners[0] - learners[1]).abs().lt(1e-3).all():
        raise SystemExit("The stored results are from other samples. Run without --methods.")
    kept = old.drop(new.index, errors="ignore")
    return pd.concat([new, kept]).reset_index().sort_values(CONDITION, kind="stable")


def headline(exam: str) -> str:
    """The ratio by which an exam is judged."""
    if exam in FAULTY:
        return "ratio_told"
    return "ratio_nine" if exam in (*REAL_GROUPS, *MIXED) else "ratio"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("exams", nargs="*", help=f"any of {', '.join(EXAMS)}; by default all")
    parser.add_argument("--reps", type=int, help="replications a condition")
    parser.add_argument("--methods", nargs="+", choices=RIVALS, help="by default all")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--out", type=Path, default=RESULTS)
    parser.add_argument("--summary", action="store_true", help="run nothing; read --out")
    arguments = parser.parse_args()
    if unknown := set(arguments.exams) - set(EXAMS):
        parser.error(f"unknown exams {sorted(unknown)}; choose from {', '.join(EXAMS)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for exam in arguments.exams or EXAMS:
        path = arguments.out / f"accuracy_{exam}.csv"
        if not arguments.summary:
            chosen = arguments.methods or RIVALS
            rivals = {name: RIVALS[name] for name in rivals_on(exam) if name in chosen}
            reps = arguments.reps or REPS.get(exam, USUAL_REPS)
            results = run(exam, rivals, reps, arguments.seed).round(4)
            if arguments.methods and path.exists():
                results = updated(pd.read_csv(path), results)
            results.to_csv(path, index=False)
        table = summary(pd.read_csv(path), headline(exam)).rename_axis(columns=headline(exam))
        print(table.drop(list(eq.LEARNERS), level="method").round(3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
