"""Adding to resampled tables the error that comes from which items are in the anchor."""

import numpy as np
from scipy.special import ndtri

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.latent.anchor import AnchorFit, link_sd_from_totals, unit_shift
from equate_lib.notes import Note


def with_link_error(data: NeatData, equated: Array, tables: Array, *, trusting: bool) -> Array:
    """Resampled `tables` (R, K + 1), each moved by a draw of the link's error.

    Their variance at each score grows by exactly the link's. Rows of NaN stay as they are.

    Args:
        trusting: Whether the method gives every anchor item its full say.
    """
    answered = ~np.isnan(tables[:, 0])
    sampled = tables[answered]
    # A table that no resample moves, such as the identity, does not rest on the anchor.
    if len(sampled) < 2 or (sampled == sampled[0]).all():
        return tables
    if data.has_responses:
        sd = AnchorFit.of(data).link_sd(trusting=trusting) * unit_shift(data, equated)
    else:
        sd = link_sd_from_totals(data) * unit_shift(data, equated)
    # The resamples come in random order, so evenly spaced quantiles serve as the draws.
    draws = ndtri((np.arange(len(sampled)) + 0.5) / len(sampled))
    centre = sampled.mean(axis=0)
    deviations = sampled - centre + np.outer(draws / draws.std(ddof=1), sd)
    wanted, found = np.hypot(sampled.std(axis=0, ddof=1), sd), deviations.std(axis=0, ddof=1)
    widened = tables.copy()
    widened[answered] = centre + deviations * wanted / np.maximum(found, 1e-12)
    return widened


def anchor_part(se: Array, se_candidates: Array) -> Array:
    """What the anchor's items add: se² = se_candidates² + se_anchor²."""
    return np.sqrt((se**2 - se_candidates**2).clip(0))


def link_error_note(data: NeatData) -> Note:
    """How the anchor's part was had."""
    if data.has_responses:
        message = (
            "Standard errors include the choice of anchor items, from how far those items' own "
            "shifts between the forms are spread."
        )
        return Note("anchor_error", message)
    message = (
        "Standard errors allow for the choice of anchor items by a rule of thumb: the wider the "
        "gap between the groups, the more their items are taken to differ. Item scores would "
        "measure it, and would show a faulty item."
    )
    return Note("anchor_error_assumed", message)
