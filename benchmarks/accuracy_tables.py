"""Print the stored accuracy results as the tables of the manual and the README.

A test checks that those pages show them.
"""

from collections.abc import Iterable, Sequence

import pandas as pd
from accuracy import CLASSICAL, RESULTS, SIZES, headline
from accuracy_exams import EXAMS, FAULTY, SIMULATED

import equate_lib as eq

NAMES = {
    "3e_plus": "3E+",
    "3e_plus_scores": "3E+, scores only",
    "irt_observed_score": "IRT alone",
    "equal_weights": "Equal weights",
    "3e": "3E",
}
OURS_AND_IRT = ("3e_plus", "3e_plus_scores", "irt_observed_score")
BY_SIZE = [f"N = {n:,}" for n in SIZES]


def stored(name: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"accuracy_{name}.csv")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def mean_and_worst(exam: str, method: str) -> str:
    results = stored(exam)
    ratios = results.loc[results.method == method, headline(exam)]
    return f"{ratios.mean():.2f} ({ratios.max():.2f})"


def with_errors(results: pd.DataFrame, ratio: str = "ratio") -> list[str]:
    pairs = zip(results[ratio], results[f"{ratio}_se"], strict=True)
    return [f"{value:.2f} ± {se:.2f}" for value, se in pairs]


def by_exam(exams: Iterable[str], methods: Sequence[str]) -> str:
    rows = ([f"`{exam}`", *(mean_and_worst(exam, method) for method in methods)] for exam in exams)
    return markdown(["Exam", *(NAMES[method] for method in methods)], rows)


def learners() -> str:
    rows = ([f"`{k}`", mean_and_worst("adm", k), mean_and_worst("pisa", k)] for k in CLASSICAL)
    return markdown(["Method", "`adm`", "`pisa`"], rows)


def adm_by_condition() -> str:
    rows = []
    for (n, gap, forms), results in stored("adm").groupby(["n", "group_gap", "forms"]):
        by_method = results.set_index("method")
        errors = by_method.rmse[list(eq.LEARNERS)]
        best = f"`{errors.idxmin()}`, {errors.min():.2f}"
        ratios = with_errors(by_method.loc[list(OURS_AND_IRT)])
        rows.append([f"{n:,}", str(gap), str(forms), best, *ratios])
    header = ["N", "Group gap", "Forms", "Best learner, RMSE in points"]
    return markdown([*header, *(NAMES[method] for method in OURS_AND_IRT)], rows)


def directions() -> str:
    groups = stored("directions").query("method == '3e_plus'").groupby("group_gap")
    rows = ([f"{gap} SD".replace("-", "\N{MINUS SIGN}"), *with_errors(two)] for gap, two in groups)
    return markdown(["Group Y minus group X", "Form X easier", "Form X harder"], rows)


def faults() -> str:
    rows = []
    for exam in FAULTY:
        results = stored(exam)
        ours = results[results.method == "3e_plus"]
        best = results[results.method.isin(CLASSICAL)].groupby("n").ratio_told.min()
        means = (f"{ratios.mean():.2f}" for ratios in (ours.ratio_told, best))
        rows.append([f"`{exam}`", *with_errors(ours, "ratio_told"), *means])
    return markdown(["Exam", *BY_SIZE, "Mean", "Best classical method"], rows)


def other_exams() -> str:
    cases = {
        "leak": "Two of 12 anchor items leak to half of group X",
        "miskey": "One of 12 is miskeyed",
        "real_groups": "Repeaters, or candidates trained abroad",
        "mixed": "Items worth 0 or 2, and partial credit",
        "choice_anchor": "The same, with an anchor of multiple-choice items only",
    }
    rows = []
    for case, results in stored("other_exams").groupby("case", sort=False):
        told = results.baseline.eq("3e_plus_told").all()
        se = (results.ratio_se**2).sum() ** 0.5 / len(results)
        ratio = f"{results.ratio.mean():.2f} ± {se:.2f} ({results.ratio.max():.2f})"
        rows.append([cases[str(case)], "Being told" if told else "Best classical method", ratio])
    return markdown(["Case", "Against", "3E+"], rows)


def coverage() -> str:
    rows = []
    for (exam, route), cells in stored("coverage").groupby(["exam", "route"], sort=False):
        pairs = zip(100 * cells.coverage, 100 * cells.se, strict=True)
        rows.append([f"`{exam}`", str(route), *(f"{mean:.0f} ± {se:.0f}%" for mean, se in pairs)])
    return markdown(["Exam", "From", *BY_SIZE], rows)


def steps() -> str:
    changes = {
        "3e": ("3E", ""),
        "+ linked": ("Link the two calibrations", "`linked=False`"),
        "+ criterion": ("Judge against the equating function", '`criterion="examinee"`'),
        "+ variance": (
            "Least squares at the data's own size, in place of powers of a large pool's errors",
            "`variance=False`",
        ),
        "+ monotone": ("Screen the learners, and make the table monotone", "`monotone=False`"),
        "+ latent_trait": ("Turn to the latent-trait learner: 3E+", "`latent_trait=False`"),
    }
    means = stored("steps").groupby("method")[["ratio", "falling"]].mean()
    rows = (
        [*words, f"{means.ratio[step]:.2f}", f"{means.falling[step]:.0%}"]
        for step, words in changes.items()
    )
    header = ["Change, added to those above", "Undone by", "Mean ratio", "Tables that fall"]
    return markdown(header, rows)


def seeds_and_bad_learners() -> str:
    seeds = stored("seeds")
    spreads = zip(seeds.sd_over_seeds, seeds.sd_reported, strict=True)
    rows = [
        ["Largest range of a central score over ten seeds"]
        + [f"{value:.3f}" for value in seeds.largest_range],
        ["SD over seeds (and as `monte_carlo_error` reports it)"]
        + [f"{actual:.4f} ({reported:.4f})" for actual, reported in spreads],
    ]
    for method, moves in stored("bad_learners").groupby("method"):
        pairs = zip(moves["mean"], moves.largest, strict=True)
        label = f"{NAMES[str(method)]}, moved by six bad learners: mean (largest)"
        rows.append([label, *(f"{mean:.2f} ({largest:.2f})" for mean, largest in pairs)])
    return markdown(["In score points", *BY_SIZE], rows)


def manual_tables() -> dict[str, str]:
    sound = [exam for exam in EXAMS if headline(exam) == "ratio" and exam not in SIMULATED]
    groups_and_formats = [exam for exam in EXAMS if headline(exam) == "ratio_nine"]
    builders = (learners, adm_by_condition, directions, faults, other_exams, coverage, steps)
    return {
        "sound": by_exam(sound, list(NAMES)),
        "groups_and_formats": by_exam(groups_and_formats, OURS_AND_IRT),
        "simulated": by_exam(SIMULATED, list(NAMES)),
        **{build.__name__: build() for build in (*builders, seeds_and_bad_learners)},
    }


def readme_table() -> str:
    labels = {
        "3e_plus": "**3E+ from item responses**",
        "3e_plus_scores": "3E+ from total and anchor scores",
        "irt_observed_score": "IRT observed-score equating",
        "equal_weights": "The eight learners, equally weighted",
        "3e": "3E, as we read the paper",
    }
    rows = ([v, mean_and_worst("adm", k), mean_and_worst("pisa", k)] for k, v in labels.items())
    return markdown(["Method", "Admissions test", "PISA"], rows)


if __name__ == "__main__":
    print(*manual_tables().values(), readme_table(), sep="\n\n")
