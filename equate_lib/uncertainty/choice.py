"""Choosing how one method's standard errors are had, for the command line and the report."""

from contextlib import suppress
from dataclasses import dataclass

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.resampling import require_enough_for_errors
from equate_lib.ensembles.ensemble import EnsembleConversion
from equate_lib.ensembles.plus.result import PlusConversion
from equate_lib.errors import InputError, Setting
from equate_lib.latent.link_error import anchor_part
from equate_lib.methods.base import Method
from equate_lib.notes import Note
from equate_lib.uncertainty.bootstrap import bootstrap, succeeded


@dataclass(frozen=True, eq=False)
class Resampled:
    """A conversion, with the tables (R, K + 1) whose SD is its standard error.

    Attributes:
        replicates: Only those of the resamples that could be equated. They include the error
            that comes from the anchor's items.
        se: Their SD.
        se_candidates: The part of `se` that comes from sampling candidates.
        kind: "full" for the method's own resamples, "fixed_weights" for a bootstrap that holds an
            ensemble's weights, and otherwise "bootstrap".
        notes: Those of the resampling that the conversion does not carry.
    """

    conversion: Conversion
    replicates: Array
    se: Array
    se_candidates: Array
    kind: str
    notes: tuple[Note, ...] = ()

    @property
    def se_anchor(self) -> Array:
        return anchor_part(self.se, self.se_candidates)


def equate_with_errors(data: NeatData, method: Method, reps: int, seed: int) -> Resampled:
    """Equate, with the method's own resamples if it offers them under these options."""
    require_enough_for_errors(data)
    if "se_reps" in method.defaults:
        with suppress(InputError):
            own = method.with_options(se_reps=reps)(data)
            if isinstance(own, PlusConversion) and own.replicates is not None:
                assert own.se is not None
                assert own.se_candidates is not None
                return Resampled(own, own.replicates, own.se, own.se_candidates, "full")
    conversion, label = method(data), method.label
    kind = "bootstrap"
    if isinstance(conversion, EnsembleConversion):
        method, kind = conversion.ensemble, "fixed_weights"
    anchored = data.design == "neat"
    resamples = bootstrap(data, {label: method}, reps=reps, anchor_error=anchored, rng=seed)
    tables = succeeded(resamples.replicates[label])
    if len(tables) < reps / 2:
        raise InputError(
            f"{label} failed in {reps - len(tables)} of {reps} resamples, so its table cannot be "
            "trusted on these data. Choose a simpler ",
            Setting("method"),
            "; if that fails too, the scores vary too little, and more candidates are needed.",
            method=label,
        )
    se, part = (frame[label].to_numpy() for frame in (resamples.se, resamples.se_candidates))
    return Resampled(conversion, tables, se, part, kind, resamples.notes)
