"""What a calibration is told of its items: each one's model and categories, and what is fixed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib._util.validators import is_number, refusal, require_choice
from equate_lib.data.categories import observed_categories, padded, steps_of
from equate_lib.data.items import scored_as
from equate_lib.data.parameter_frames import MODELS
from equate_lib.data.parameters import ItemParameters, ParametersLike, as_parameters
from equate_lib.errors import InputError, Setting

ModelLike: TypeAlias = str | Mapping[Any, str]
FixedLike: TypeAlias = ParametersLike | Mapping[Any, Mapping[str, float]] | None

DEFAULT_MODEL = "3pl"
ONE_SLOPE = ("rasch", "1pl", "pcm")
PARTIAL_CREDIT = ("pcm", "gpcm", "graded")


@dataclass(frozen=True, eq=False)
class Specification:
    """J items. Where `a`, `thresholds` or `c` is NaN, the parameter is to be estimated.

    Attributes:
        models: Each item's model, by name.
        scores: Its categories' scores, (J, K).
        max: What it is worth.
    """

    names: tuple[str, ...]
    models: Array
    scores: Array
    max: Array
    a: Array
    thresholds: Array
    c: Array

    @classmethod
    def of(
        cls,
        names: tuple[str, ...],
        responses: Sequence[Array],
        positions: Sequence[Array],
        points: Array,
        model: ModelLike,
        fixed: FixedLike = None,
    ) -> Self:
        """From each group's points, as for `observed_categories`. Fixed items keep their format."""
        models, known = item_models(model, names), whole_items(fixed, names)
        rows = [row[~np.isnan(row)] for row in observed_categories(responses, positions, points)]
        at = [] if known is None else [names.index(name) for name in known.names]
        if known is not None:
            for block, own in zip(responses, positions, strict=True):
                wide = np.full((len(block), len(at)), -1, dtype=block.dtype)
                wide[:, np.isin(at, own)] = block[:, [list(own).index(j) for j in at if j in own]]
                known = scored_as(known, wide, points[at], "The form")
            for j, row, graded in zip(at, known.scores, known.graded, strict=True):
                rows[j] = row[~np.isnan(row)]
                if graded or models[j] == "graded":
                    models[j] = "graded" if graded else "gpcm"
        scores = padded(rows)
        a, thresholds = np.full(len(names), np.nan), np.full_like(scores[:, 1:], np.nan)
        c = np.where((models == "3pl") & (steps_of(scores) == 1), np.nan, 0)
        if known is not None:
            a[at], c[at], thresholds[at, : known.offsets.shape[1]] = (
                known.a,
                known.c,
                known.thresholds,
            )
        specification = cls(names, models, scores, points, a, thresholds, c)
        if isinstance(fixed, Mapping):
            specification._fix_singly(fixed)
        specification._share_slope()
        return specification

    @property
    def steps(self) -> Array:
        return steps_of(self.scores)

    @property
    def label(self) -> str:
        """The models in use, such as "3pl + gpcm"."""
        fuller = {"rasch": "pcm", "1pl": "pcm", "2pl": "gpcm", "3pl": "gpcm"}
        pairs = zip(self.models, self.steps, strict=True)
        return " + ".join(sorted({fuller.get(name, name) if m > 1 else name for name, m in pairs}))

    @property
    def tied(self) -> Array:
        """Which items share one slope."""
        return np.isin(self.models, ONE_SLOPE)

    @property
    def placed(self) -> Array:
        """Which items have every threshold fixed."""
        return np.isfinite(self.thresholds).sum(axis=1) == self.steps

    def _fix_singly(self, fixed: Mapping[Any, Any]) -> None:
        for item, values in fixed.items():
            if str(item) not in self.names or not isinstance(values, Mapping):
                raise InputError(
                    Setting("fixed"),
                    f" names {item!r}. It takes the names of the responses' columns, each with a "
                    f"mapping such as {{{self.names[0]!r}: {{'c': 0.25}}}}.",
                )
            j = self.names.index(str(item))
            steps = int(self.steps[j])
            has = ["a", "b", "c"] if steps == 1 else ["a", *(f"b{k + 1}" for k in range(steps))]
            for name, value in values.items():
                usable = is_number(value) and {"a": value != 0, "c": 0 <= value < 1}.get(name, True)
                if name not in has or not usable:
                    raise InputError(
                        f"{name}={value!r} cannot be fixed for {item}, which has {listed(has)}. "
                        "Each is a number; a is not 0, and c is a probability below 1."
                    )
                if step := re.fullmatch(r"b(\d*)", name):
                    self.thresholds[j, int(step[1] or 1) - 1] = value
                else:
                    getattr(self, name)[j] = value

    def _share_slope(self) -> None:
        given = self.a[self.tied & ~np.isnan(self.a)]
        if given.size and np.ptp(given) > 1e-6:
            raise InputError(
                f"The fixed items' a runs from {given.min():g} to {given.max():g}, but the Rasch "
                "and partial-credit models have one a for all. Use ",
                Setting("model", "'gpcm'"),
                ", '2pl' or '3pl'.",
            )
        if given.size:
            self.a[self.tied & np.isnan(self.a)] = given.mean()


def item_models(model: ModelLike, names: Sequence[str]) -> Array:
    """Each item's model, from one name for all or a mapping by item."""
    if not isinstance(model, Mapping):
        return np.full(len(names), require_choice("model", model, MODELS), dtype=object)
    chosen = {str(item): require_choice("model", name, MODELS) for item, name in model.items()}
    if absent := [item for item in chosen if item not in names]:
        raise refusal("model", {absent[0]: chosen[absent[0]]}, "names none of the items.")
    return np.array([chosen.get(name, DEFAULT_MODEL) for name in names], dtype=object)


def whole_items(fixed: FixedLike, names: Sequence[str]) -> ItemParameters | None:
    """The known items that have namesakes among `names`, if whole items are fixed."""
    if fixed is None or isinstance(fixed, Mapping):
        return None
    known = as_parameters(fixed)
    shared = np.isin(known.names, names)
    if not shared.any():
        raise InputError(
            f"No fixed item ({listed(known.names)}) is a column of the responses. "
            "Give the anchor items the same names in both."
        )
    return known.take(shared)
