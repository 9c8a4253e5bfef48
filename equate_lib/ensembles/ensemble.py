"""`Ensemble`: learners with fixed score-wise weights, itself a method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, ReadOnlyMapping, frozen
from equate_lib._util.validators import require_flag
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.data.monotone import made_monotone
from equate_lib.ensembles.stored import Scales, describe_learner, restore_learners
from equate_lib.errors import FitError, InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import Methods, labelled_methods
from equate_lib.notes import Note, note_where
from equate_lib.storage import PathLike, read_document, write_document

_FORMAT_VERSION = 1
_WEIGHT_THAT_MATTERS = 0.1
# The ensemble's own table is checked for the first two, and `run_learners` reports the others.
_NOT_INHERITED = ("decreasing", "outside_scale", "failed", "smoothing_stepped_down")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EnsembleConversion(Conversion):
    """An ensemble's table, with what went into it.

    Attributes:
        learners: Each learner's own conversion, by label.
        weights: The weights, scores by learners.
        ensemble: A method that applies these weights, held fixed, to another sample.
    """

    learners: Mapping[str, Conversion] = field(default_factory=dict)
    weights: pd.DataFrame
    ensemble: Method


class Ensemble(Method):
    """A weighted average of learners, score by score.

    Args:
        learners: Names, methods or functions, or a mapping from labels to them.
        weights: (K + 1, L) with one row a score, or (L,) for all scores alike. Rows sum to 1.
            By default the weights are equal.
        name: The name that results show.
        scales: The data for which the weights were learned. If given, data with other maximum
            scores or another kind of anchor are refused.
        monotone: Replace the average by the nearest table that never decreases and stays on the
            scale, with a note of any change.

    A learner with no answer for a data set is left out of it, with a note, and the other weights
    are scaled up.
    """

    learners: Mapping[str, Method]
    weights: Array
    scales: Scales | None
    monotone: bool

    def __init__(
        self,
        learners: Methods,
        weights: ArrayLike | None = None,
        *,
        name: str = "ensemble",
        scales: NeatData | Scales | None = None,
        monotone: bool = False,
    ) -> None:
        monotone = require_flag("monotone", monotone)
        methods = labelled_methods(learners)
        first, *others = methods.values()
        super().__init__(
            name,
            self._combine,
            batched=True,
            designs=tuple(d for d in first.designs if all(d in m.designs for m in others)),
            uses_responses=any(method.uses_responses for method in methods.values()),
        )
        object.__setattr__(self, "learners", ReadOnlyMapping(methods))
        object.__setattr__(self, "weights", _checked_weights(weights, list(methods)))
        object.__setattr__(self, "scales", None if scales is None else Scales.of(scales))
        object.__setattr__(self, "monotone", monotone)

    def with_options(self, **options: Any) -> Self:
        if options:
            raise InputError(f"An ensemble with fixed weights takes no options: {[*options]}.")
        return self

    def save(self, path: PathLike) -> None:
        """Keep the weights as versioned JSON, with each learner's name and options.

        No code is stored: a learner of your own must be given to `load` again.
        """
        content = {
            "name": self.name,
            "scales": self.scales,
            "monotone": self.monotone,
            "learners": [describe_learner(*pair) for pair in self.learners.items()],
            "weights": self.weights,
        }
        write_document(path, "ensemble", _FORMAT_VERSION, content)

    @staticmethod
    def load(path: PathLike, *, learners: Methods | None = None) -> "Ensemble":
        """Open saved weights. `learners` supplies, under their saved labels, those of your own."""
        document = read_document(path, "ensemble", _FORMAT_VERSION)
        supplied = {} if learners is None else labelled_methods(learners)
        try:
            scales = document["scales"] and Scales(**document["scales"])
            restored = restore_learners(document["learners"], supplied)
            weights = np.array(document["weights"], dtype=float)
            name, monotone = str(document["name"]), document["monotone"]
            return Ensemble(restored, weights, name=name, scales=scales, monotone=monotone)
        except InputError as error:
            raise InputError(f"Cannot use the ensemble in {path}. {error}") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The ensemble in {path} is damaged: {error}") from error

    def _combine(self, data: NeatData) -> EnsembleConversion:
        if self.scales is not None and self.scales != Scales.of(data):
            raise InputError(
                f"These weights were learned for {self.scales}; the data have {Scales.of(data)}. "
                "Learn them again for these forms."
            )
        size = data.x_scores.size
        if self.weights.ndim == 2 and len(self.weights) != size:
            raise InputError(
                f"These weights were learned for a form with {len(self.weights)} possible scores; "
                f"form X has {size}. Learn them again for this form."
            )
        weights = np.broadcast_to(self.weights, (size, len(self.learners)))
        results, notes = run_learners(self.learners, data)
        tables = np.stack([result.equated for result in results.values()], axis=-1)
        usable = weights
        if not data.batch_shape:
            usable = np.where(np.isfinite(tables), weights, 0)
            usable = usable / usable.sum(axis=-1, keepdims=True)
        equated = weighted_table(tables, weights)
        equated, repairs = made_monotone(data, equated) if self.monotone else (equated, ())
        return EnsembleConversion.of(
            data,
            equated,
            notes=(*notes, *inherited_warnings(data, results, usable), *repairs),
            learners=ReadOnlyMapping(results),
            weights=weights_frame(usable, data.x_scores, results),
            ensemble=self,
        )


def weighted_table(tables: Array, weights: Array) -> Array:
    """The average (..., K + 1) of tables (..., K + 1, L), leaving out learners with no answer."""
    answered = np.isfinite(tables)
    if answered.all():
        return np.einsum("...l,...l->...", tables, weights) / weights.sum(axis=-1)
    usable = np.where(answered, weights, 0)
    with np.errstate(invalid="ignore"):
        usable = usable / usable.sum(axis=-1, keepdims=True)
    return (usable * np.where(answered, tables, 0)).sum(axis=-1)


def run_learners(
    learners: Mapping[str, Method], data: NeatData
) -> tuple[dict[str, Conversion], tuple[Note, ...]]:
    """Every learner's conversion, NaN where it has no answer, and the notes worth passing on."""
    results: dict[str, Conversion] = {}
    notes: list[Note] = []
    for label, learner in learners.items():
        cause = ""
        try:
            result = learner(data)
        except FitError as error:
            cause = f" {error}"
            result = Conversion.of(data, np.full(data.x_frequencies.shape, np.nan), method=label)
        results[label] = result
        notes += note_where(result.failed, "learner_failed", f"{label} was left out.{cause}")
        notes += [note for note in result.notes if note.code == "smoothing_stepped_down"]
    return results, tuple(notes)


def inherited_warnings(
    data: NeatData, results: Mapping[str, Conversion], weights: Array
) -> tuple[Note, ...]:
    """The warnings of learners that together hold real weight at a score that someone obtained."""
    obtained = data.x_frequencies.reshape(-1, len(weights)).any(axis=0)
    raised: dict[Note, list[int]] = {}
    for column, result in enumerate(results.values()):
        for note in result.warnings:
            if note not in data.notes and note.code not in _NOT_INHERITED:
                raised.setdefault(note, []).append(column)
    labels, notes = list(results), []
    for note, columns in raised.items():
        share = weights[obtained][:, columns].sum(axis=1).max(initial=0)
        if share >= _WEIGHT_THAT_MATTERS:
            names = ", ".join(labels[column] for column in columns)
            message = f"From {names}, with up to {share:.0%} of the weight: {note.message}"
            notes.append(Note(note.code, message, "warning"))
    return tuple(notes)


def weights_frame(weights: Array, scores: Array, labels: Any) -> pd.DataFrame:
    """Weights (K + 1, L) as a frame of scores by learners."""
    index = pd.Index(tidy_numbers(scores), name="score")
    return pd.DataFrame(weights, index=index, columns=list(labels), copy=True)


def _checked_weights(weights: ArrayLike | None, labels: list[str]) -> Array:
    if weights is None:
        return frozen(np.full(len(labels), 1 / len(labels)))
    if isinstance(weights, pd.DataFrame):
        if sorted(weights.columns) != sorted(labels):
            raise InputError(f"The weights' columns {[*weights]} are not the learners {labels}.")
        weights = weights[labels]
    try:
        array = frozen(weights)
    except (TypeError, ValueError):
        raise InputError("The weights must be a rectangular array of numbers.") from None
    if array.ndim not in (1, 2) or array.shape[-1] != len(labels):
        raise InputError(
            f"Weights of shape {array.shape} do not fit {len(labels)} learners. Give one column "
            "a learner, and one row a score."
        )
    if not ((array >= 0).all() and np.allclose(array.sum(axis=-1), 1, rtol=0, atol=1e-6)):
        raise InputError("At every score the weights must be non-negative and sum to 1.")
    return array
