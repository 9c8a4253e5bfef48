"""The front door: equate data by a method."""

from dataclasses import replace
from typing import Any

from equate_lib import ensembles  # noqa: F401 (it enters the default method in the registry)
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.methods.registry import MethodLike, get_method
from equate_lib.uncertainty.sample_size import small_sample_notes

DEFAULT_METHOD = "3e_plus"


def equate(data: NeatData, method: MethodLike = DEFAULT_METHOD, **options: Any) -> Conversion:
    """Convert every score on the new form X to the scale of the old form Y.

    Args:
        data: One data set, or a batch of replications.
        method: A name from `method_names()`, a `Method`, or a function of the data.
        **options: The method's options. One that it does not have is an error.

    Returns:
        The equivalent of each score on X, with the settings used and notes on what to doubt.

    Raises:
        InputError: If the method or an option is unknown, or does not suit the data.
        FitError: If the method has no answer. In a batch, that replication is a row of NaN instead.

    >>> data = NeatData.from_scores([1, 2, 3], [0, 1, 2], [2, 3, 4], [0, 1, 2],
    ...                             anchor="external", max_scores=(4, 4, 2))
    >>> equate(data, "tucker_mean").equated.round(2).tolist()
    [1.0, 2.0, 3.0, 4.0, 5.0]
    """
    chosen = get_method(method, **options)
    result = chosen(data)
    return replace(result, notes=(*result.notes, *small_sample_notes(data, chosen)))
