"""How near 3E+ and its rivals come to the true equating function.

    python benchmarks/accuracy.py                 # every exam
    python benchmarks/accuracy.py adm --reps 10 --out /some/folder
    python benchmarks/accuracy.py --summary       # the tables of the stored results

Each exam's results go to accuracy_<exam>.csv, one row a condition and method. `ratio` is the
method's RMSE over that of the best of the eight learners in that condition, chosen in hindsight.
`ratio_se` is its paired Monte Carlo error, and `falling` the share of tables that decrease.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_exams import EXAMS, SIMULATED, Case, draw

import equate_lib as eq
from equate_lib._util.progress import progress_bar

RESULTS = Path(__file__).parent / "results"
SEED = 2026
SIZES = (50, 200, 1000)
REPS = {"adm": 70, "pisa": 50, "pisa_tasks": 40, "adm_external": 15}
USUAL_REPS = 20
CONDITION = ["exam", "n", "group_gap", "forms"]

Rival = Callable[[eq.NeatData, int], eq.Conversion]
FROM_SCORES: dict[str, Rival] = {
    "equal_weights": lambda data, seed: eq.Ensemble(eq.LEARNERS)(data),
    "3e_plus_scores": lambda data, seed: eq.equate(data.scores_only(), "3e_plus", rng=seed),
}
FROM_RESPONSES: dict[str, Rival] = {
    "irt_observed_score": lambda data, seed: eq.equate(
        data, "irt_observed_score", link="concurrent"
    ),
    "3e": lambda data, seed: eq.equate(data, "3e", rng=seed),
    "3e_plus": lambda data, seed: eq.equate(data, "3e_plus", rng=seed),
    "latent_trait": lambda data, seed: eq.equate(data, "latent_trait"),
}


def gaps(exam: str) -> list[tuple[float, float | None]]:
    """An exam's pairs of group gap and form gap. None deals the items at random."""
    if exam in SIMULATED:
        return [(0.1, None), (0.5, 0.5)]
    return list(product((0.1, 0.5), (0.0,) if exam == "adm_matched" else (None, 0.5)))


def trial(case: Case, rivals: Mapping[str, Rival], seed: int) -> pd.DataFrame:
    """Each method's squared error on one sample, and whether its table falls."""
    learners = {name: lambda data, _, name=name: eq.equate(data, name) for name in eq.LEARNERS}
    rows = {}
    for name, rival in {**learners, **rivals}.items():
        try:
            result = rival(case.data, seed)
            rows[name] = (case.squared_error(result.equated), float(result.decreases.any()))
        except eq.FitError:
            rows[name] = (np.nan, np.nan)
    return pd.DataFrame(rows, index=["squared_error", "falling"])


def compare(trials: list[pd.DataFrame]) -> pd.DataFrame:
    """One condition's results, one row a method."""
    errors = pd.DataFrame([frame.loc["squared_error"] for frame in trials]).reset_index(drop=True)
    mse = errors.mean()
    best = mse[list(eq.LEARNERS)].idxmin()
    ratio = np.sqrt(mse / mse[best])
    # The delta method, on errors that share their samples.
    relative = (errors / mse).sub(errors[best] / mse[best], axis=0)
    columns = {
        "rmse": np.sqrt(mse),
        "ratio": ratio,
        "ratio_se": ratio * relative.sem() / 2,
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


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean ratio over an exam's conditions, its error, and the worst ratio."""
    return results.groupby(["exam", "method"], sort=False).agg(
        mean=("ratio", "mean"),
        se=("ratio_se", lambda se: np.sqrt((se**2).sum()) / len(se)),
        worst=("ratio", "max"),
        falling=("falling", "mean"),
        failed=("failed", "sum"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("exams", nargs="*", help=f"any of {', '.join(EXAMS)}; by default all")
    parser.add_argument("--reps", type=int, help="replications a condition")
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
            rivals = FROM_SCORES if exam == "pisa_tasks" else FROM_SCORES | FROM_RESPONSES
            reps = arguments.reps or REPS.get(exam, USUAL_REPS)
            run(exam, rivals, reps, arguments.seed).round(4).to_csv(path, index=False)
        table = summary(pd.read_csv(path))
        print(table.drop(list(eq.LEARNERS), level="method").round(3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
