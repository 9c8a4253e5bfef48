"""A pseudo-test's two groups, as each person's chance of being in group X."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError, Setting

# At this slope, in logits an SD, selection is as good as a cut at the mean.
_STEEPEST_SELECTION = 20.0


def membership(groups: Any, people: pd.Index) -> Array:
    """Real groups as chances of 1 and 0."""
    if isinstance(groups, pd.Series) and not groups.index.equals(people):
        if not (groups.index.is_unique and people.isin(groups.index).all()):
            raise InputError(
                Setting("groups"),
                " is matched to the responses by its index, which must hold each row's label once.",
            )
        groups = groups.loc[people]
    in_x = np.asarray(groups)
    if in_x.shape != people.shape or pd.api.types.infer_dtype(in_x, skipna=False) != "boolean":
        raise InputError(
            Setting("groups"),
            f" must be True (group X) or False (group Y) for each of the {people.size} people, as "
            "from a comparison like attempt > 1.",
        )
    if in_x.all() or not in_x.any():
        raise InputError(Setting("groups"), " puts everyone in one group.")
    return in_x.astype(float)


def gap_between(chance: Array, totals: Array) -> float:
    """Group Y's mean minus group X's in SDs, averaged over the rows of `totals` (forms, N)."""
    difference = totals @ (1 - chance) / (1 - chance).sum() - totals @ chance / chance.sum()
    return float(np.mean(difference / totals.std(axis=1)))


def selection(unused: Array, totals: Array, gap: float) -> Array:
    """Chances of being in group X, logistic in the unused score, that give this gap."""
    if gap == 0:
        return np.full(unused.size, 0.5)
    standard = np.sign(gap) * (unused - unused.mean()) / (unused.std() or 1)

    def chances(slope: float) -> Array:
        return expit(-slope * standard)

    widest = np.sign(gap) * gap_between(chances(_STEEPEST_SELECTION), totals)
    if not widest >= abs(gap):
        raise InputError(
            f"The unused items can part the groups by at most {max(widest, 0):.2f} SD, not "
            f"{abs(gap):g}. Lower group_gap, or leave more items unused."
        )
    return chances(brentq(lambda s: gap_between(chances(s), totals) - gap, 0, _STEEPEST_SELECTION))
