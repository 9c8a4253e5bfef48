"""The same examinees with a shorter anchor."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from equate_lib._util.text import suggest
from equate_lib.data import FormItems, NeatData
from equate_lib.data.shorter_anchor import FEWEST_ANCHOR_ITEMS, with_anchor
from equate_lib.data.usability import link_warnings
from equate_lib.errors import InputError
from equate_lib.notes import Note

_ABOUT_THE_LINK = ("partial_overlap", "weak_anchor")


def drop_anchor_items(data: NeatData, items: str | Iterable[str]) -> NeatData:
    """The data without some items in the anchor. Nobody's total score changes.

    An internal item stays in both totals, as if each form had an item of its own. An external
    item is left out altogether.

    Args:
        items: Their names on form X, such as a screen's `flagged`.

    Returns:
        New data, with a note of what was taken out.

    Raises:
        InputError: Without responses, for a name that is not in the anchor, or if fewer than two
            items would be left.

    >>> drop_anchor_items(eq.datasets.adm(), ["v01", "v02"]).max_scores
    (80, 80, 38)
    """
    x, _ = require_anchor_responses(data, "Dropping anchor items")
    several = isinstance(items, Iterable) and not isinstance(items, str)
    names = list(dict.fromkeys(map(str, items if several else [items])))
    for name in names:
        if name not in x.anchor_names:
            raise InputError(f"{name!r} is not an anchor item. {suggest(name, x.anchor_names)}")
    if not names:
        return data
    kept = ~np.isin(x.anchor_names, names)
    if kept.sum() < FEWEST_ANCHOR_ITEMS:
        raise InputError(
            f"Dropping {len(names)} of the {kept.size} anchor items leaves fewer than 2, which "
            "cannot link the forms. Keep more, or correct the items and rescore."
        )
    shorter = with_anchor(data, kept)
    shorter.require_usable()
    message = f"Taken out of the anchor: {', '.join(names)}. Total scores are unchanged."
    notes = (
        *(note for note in data.notes if note.code not in _ABOUT_THE_LINK),
        Note("anchor_items_dropped", message),
        *link_warnings(shorter.anchor_frequencies, shorter.moments),
    )
    return replace(shorter, rows=data.rows, notes=notes)


def require_anchor_responses(data: NeatData, task: str) -> tuple[FormItems, FormItems]:
    """Both forms' items, from one data set that holds responses."""
    require_one_data_set(data, task)
    if data.x_items is None or data.y_items is None or not data.has_responses:
        raise InputError(
            f"{task} needs each candidate's item scores; these data hold totals only. Read the "
            "response files, or use NeatData.from_responses."
        )
    return data.x_items, data.y_items


def require_one_data_set(data: NeatData, task: str) -> None:
    if not isinstance(data, NeatData):
        raise InputError(f"{task} takes NeatData, not {type(data).__name__}.")
    if data.batch_shape:
        raise InputError(f"{task} takes one data set; pick a replication with data[i].")
