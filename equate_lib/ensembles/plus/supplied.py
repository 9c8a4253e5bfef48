"""The say of item parameters that come with the data."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.errors import InputError
from equate_lib.methods.registry import get_method
from equate_lib.notes import Level, Note

# Their precision is unknown, so they count as much as the data at most.
_MOST_SHARE = 0.5
# The learner's sampling error as a part of SD * sqrt(1/n_X + 1/n_Y), as on the pseudo-tests.
_SAMPLING_ERROR = 0.8
# Beyond three such errors: when to warn, and when to refuse, in SDs of form Y.
_WARN_FROM, _REFUSE_FROM = 0.05, 0.3


def with_supplied(data: NeatData, table: Array) -> tuple[Array, tuple[Note, ...]]:
    """The table, moved toward IRT observed-score equating by the supplied parameters, if any.

    Their share is a half while the two agree within the table's sampling error, and falls with
    the square of their distance beyond it.
    """
    if not data.has_parameters:
        return table, ()
    difference = get_method("irt_observed_score")(data).equated - table
    distance = np.sqrt(np.average(difference**2, weights=data.x_frequencies))
    x, y = data.moments
    sd = np.sqrt(y.variance)
    chance = _SAMPLING_ERROR * sd * np.sqrt(1 / x.n + 1 / y.n)
    beyond = (distance - 3 * chance) / sd
    if beyond > _REFUSE_FROM:
        raise InputError(
            f"The item parameters give a table {distance:.1f} points from the one that the scores "
            "give, so they do not describe these forms. Check their names, their order and D, or "
            "equate without them."
        )
    share = _MOST_SHARE * (chance / max(distance, chance)) ** 2
    message = (
        f"The supplied item parameters have {share:.1%} of the say. Their own table lies "
        f"{distance:.2f} points from the one that the scores give."
    )
    level: Level = "info"
    if beyond > _WARN_FROM:
        message, level = f"{message} That is more than chance: check them.", "warning"
    return table + share * difference, (Note("parameters_used", message, level),)
