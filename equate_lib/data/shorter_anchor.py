"""The same candidates and totals, with fewer items in the anchor."""

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data.items import FormItems
from equate_lib.data.neat import NeatData

FEWEST_ANCHOR_ITEMS = 2


def with_anchor(data: NeatData, kept: Array) -> NeatData:
    """The responses with only the `kept` (J,) anchor items in the anchor.

    An internal item stays in both totals, as if each form had an item of its own. An external
    item is left out altogether.
    """
    assert data.x_items is not None
    assert data.y_items is not None
    x, y = (_form_with_anchor(items, kept) for items in (data.x_items, data.y_items))
    return NeatData.from_items(x, y, anchor=data.anchor, step=data.step)


def _form_with_anchor(items: FormItems, kept: Array) -> FormItems:
    assert items.responses is not None
    stay = np.union1d(items.scored, items.anchor[kept])
    return FormItems(
        tuple(items.names[j] for j in stay),
        np.searchsorted(stay, items.anchor[kept]),
        np.searchsorted(stay, items.scored),
        items.points[stay],
        items.responses[:, stay],
        None if items.parameters is None else items.parameters.take(stay),
    )
