"""Whether the fitted item curves agree with the responses.

Totals here count the steps that an examinee passed, without weights.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib.data.categories import NOT_PRESENTED
from equate_lib.errors import InputError
from equate_lib.irt.estimation import Solution
from equate_lib.irt.scores import lord_wingersky

_LEAST_EXPECTED = 1.0


def item_by_score(solution: Solution, item: object) -> pd.DataFrame:
    """One item's observed and expected share of its steps, at each total that somebody obtained."""
    names = np.array(solution.parameters.names)[solution.modelled].tolist()
    if str(item) not in names:
        known = str(item) in solution.parameters.names
        cause = "Everyone answered it alike." if known else f"Items are {listed(names)}."
        raise InputError(f"The item {item!r} has no fitted curve. {cause}")
    groups, frames = solution.posterior.groups, []
    for index, group in enumerate(groups):
        for j in np.flatnonzero(group.positions == names.index(str(item))).tolist():
            observed, expected = _score_table(solution, index, j)
            examinees, credit = observed.sum(axis=1), np.linspace(0, 1, group.steps[j] + 1)
            at = np.flatnonzero(examinees)
            columns: dict[str, Any] = {"group": "XY"[index]} if len(groups) > 1 else {}
            columns |= {"score": at, "examinees": examinees[at]}
            for name, counts in (("observed", observed), ("expected", expected)):
                columns[name] = counts[at] @ credit / examinees[at]
            variance = expected[at] @ credit**2 / examinees[at] - columns["expected"] ** 2
            columns["se"] = np.sqrt(variance.clip(min=0) / examinees[at])
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _score_table(solution: Solution, index: int, j: int) -> tuple[Array, Array]:
    """A group's observed and expected counts, by total and by category of its item `j`.

    Examinees with a blank have no comparable total, and are not counted.
    """
    group, fit = solution.posterior.groups[index], solution.mode.fit
    complete = group.responses.min(axis=1) != NOT_PRESENTED
    observed = np.zeros((group.steps.sum() + 1, group.steps[j] + 1))
    cells = group.responses.sum(axis=1)[complete], group.responses[complete, j]
    np.add.at(observed, cells, group.weights[complete])
    others = np.delete(np.arange(group.steps.size), j)
    categories = np.arange(fit.curves.chances.shape[-1])
    scores = np.where(categories <= group.steps[others, None], categories, np.nan)
    rest = lord_wingersky(fit.curves.chances[:, group.positions[others]], scores)
    chances = fit.curves.chances[:, group.positions[j]] * np.exp(fit.log_weights[index])[:, None]
    joint = np.zeros_like(observed)
    for k in range(group.steps[j] + 1):
        joint[k : k + rest.shape[1], k] = chances[:, k] @ rest
    shares = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    return observed, shares * observed.sum(axis=1, keepdims=True)


def item_fit(solution: Solution) -> pd.DataFrame:
    """S-X2 (Orlando and Thissen, 2000; Kang and Chen, 2008), and the size of each item's misfit."""
    posterior, fit = solution.posterior, solution.mode.fit
    items = posterior.items
    statistic, cells = np.zeros((2, items.steps.size))
    earned = np.zeros_like(fit.seen)
    for index, group in enumerate(posterior.groups):
        steps = items.steps_at(group.positions)
        owner = items.item_of_step[steps]
        category = steps - items.first_step[owner] + 1
        np.add.at(earned, owner, category[:, None] * fit.expected[index].chosen)
        for j, position in enumerate(group.positions):
            # Totals of nothing and of everything say nothing about any one item.
            table = np.stack(_score_table(solution, index, j), axis=-1)[1:-1]
            for observed, expected in _merged(table):
                statistic[position] += ((observed - expected) ** 2 / expected).sum()
                cells[position] += expected.size - 1
    df = cells - np.bincount(posterior.owners, posterior.free & ~posterior.tied)[: cells.size]
    tested = np.where(df > 0, 1, np.nan)
    curves = (fit.curves.chances @ np.arange(fit.curves.chances.shape[-1])).T
    gaps = (earned - fit.seen * curves) / items.steps[:, None]
    squares = (gaps**2 / np.maximum(fit.seen, 1e-300)).sum(axis=1)
    columns = {
        "s_x2": statistic * tested,
        "df": df * tested,
        "p": chdtrc(df * tested, statistic),
        "rmsd": np.sqrt(squares / np.maximum(fit.seen.sum(axis=1), 1e-300)),
    }
    every = solution.parameters.to_frame().index
    return pd.DataFrame(columns, index=every[solution.modelled]).reindex(every)


def _merged(table: Array) -> list[Array]:
    """Observed and expected counts (2, cells), with neighbouring totals joined until two remain."""
    return [np.transpose(_cells(row)) for row in _joined(table, lambda row: len(_cells(row)) > 1)]


def _cells(row: Array) -> list[Array]:
    return _joined(row, lambda counts: counts[1] >= _LEAST_EXPECTED)


def _joined(parts: Array, enough: Callable[[Array], bool]) -> list[Array]:
    """Sums of neighbouring parts that are each enough. What is left over joins the last."""
    sums, running = [], np.zeros(parts.shape[1:])
    for part in parts:
        running = running + part
        if enough(running):
            sums.append(running)
            running = np.zeros_like(running)
    return [*sums[:-1], sums[-1] + running] if sums else []
