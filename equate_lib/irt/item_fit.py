"""Whether the fitted item curves agree with the responses."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.irt.estimation import Solution
from equate_lib.irt.groups import NOT_PRESENTED
from equate_lib.irt.scores import lord_wingersky

_LEAST_EXPECTED = 1.0


def item_by_score(solution: Solution, item: object) -> pd.DataFrame:
    """One item's observed and expected share right, at each score that somebody obtained."""
    names = np.array(solution.parameters.names)[solution.modelled].tolist()
    if str(item) not in names:
        known = str(item) in solution.parameters.names
        cause = "Everyone answered it alike." if known else f"Items are {listed(names)}."
        raise InputError(f"The item {item!r} has no fitted curve. {cause}")
    groups, frames = solution.posterior.groups, []
    for index, group in enumerate(groups):
        for j in np.flatnonzero(group.positions == names.index(str(item))):
            examinees, observed, expected = _score_tables(solution, index)
            at = np.flatnonzero(examinees)
            columns = {"group": "XY"[index]} if len(groups) > 1 else {}
            shares = {"observed": observed[j, at] / examinees[at], "expected": expected[j, at]}
            frames.append(
                pd.DataFrame({**columns, "score": at, "examinees": examinees[at], **shares})
            )
    return pd.concat(frames, ignore_index=True)


def _score_tables(solution: Solution, index: int) -> tuple[Array, Array, Array]:
    """One group's examinees (K + 1,) at each score, and its items' right answers (K, K + 1).

    The last two are the number observed and the share expected. Examinees with a blank have no
    comparable score, and are not counted.
    """
    posterior, point = solution.posterior, solution.mode.point
    group = posterior.groups[index]
    items = group.positions.size
    examinees, observed = np.zeros(items + 1), np.zeros((items, items + 1))
    for rows in group.chunks():
        answers = group.responses[rows]
        complete = answers.min(axis=1) != NOT_PRESENTED
        at_score = answers[complete].sum(axis=1)[:, None] == np.arange(items + 1)
        weighted = at_score * group.weights[rows][complete, None]
        examinees += weighted.sum(axis=0)
        observed += answers[complete].T @ weighted
    chances = posterior.curves(point).right[group.positions].T
    weights = np.exp(posterior.ability(point, index)[0])
    expected = np.zeros_like(observed)
    for j in range(items):
        expected[j, 1:] = (weights * chances[:, j]) @ lord_wingersky(np.delete(chances, j, axis=1))
    return examinees, observed, expected / np.maximum(weights @ lord_wingersky(chances), 1e-300)


def item_fit(solution: Solution) -> pd.DataFrame:
    """The S-X2 test of Orlando and Thissen (2000), and the size of each item's misfit."""
    posterior, counts = solution.posterior, solution.mode.counts
    statistic, cells = np.zeros((2, len(counts.right)))
    for index, group in enumerate(posterior.groups):
        examinees, observed, expected = _score_tables(solution, index)
        for j, right, share in zip(group.positions, observed, expected, strict=True):
            # Scores of nothing and of everything say nothing about any one item.
            n, o, e = _merged(np.stack([examinees, right, examinees * share])[:, 1:-1])
            statistic[j] += ((o - e) ** 2 / (e * (1 - e / n))).sum()
            cells[j] += n.size
    df = cells - posterior.free[:-1, int(posterior.tied) :].sum(axis=1)
    tested = np.where(df > 0, 1, np.nan)
    gaps = counts.right - counts.seen * posterior.curves(solution.mode.point).right
    squares = (gaps**2 / np.maximum(counts.seen, 1e-300)).sum(axis=1)
    columns = {
        "s_x2": statistic * tested,
        "df": df * tested,
        "p": chdtrc(df * tested, statistic),
        "rmsd": np.sqrt(squares / np.maximum(counts.seen.sum(axis=1), 1e-300)),
    }
    every = solution.parameters.to_frame().index
    return pd.DataFrame(columns, index=every[solution.modelled]).reindex(every)


def _merged(cells: Array) -> Array:
    """Join neighbouring scores until each cell expects a right answer and a wrong one."""
    merged, running = [], np.zeros(3)
    for cell in cells.T:
        running = running + cell
        if min(running[2], running[0] - running[2]) >= _LEAST_EXPECTED:
            merged.append(running)
            running = np.zeros(3)
    if merged:
        merged[-1] = merged[-1] + running
    return np.reshape(merged, (-1, 3)).T
