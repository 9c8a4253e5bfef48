"""Local equating: one conversion for each level of proficiency (van der Linden, 2011)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import ReadOnlyMapping
from equate_lib._util.validators import require_choice, require_number
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.data.distributions import equipercentile
from equate_lib.errors import FitError, InputError
from equate_lib.irt.common_scale import LinkLike, common_scale
from equate_lib.irt.priors import PriorsLike
from equate_lib.irt.scores import total_given_ability
from equate_lib.irt.specification import ModelLike
from equate_lib.methods.base import Method
from equate_lib.notes import Note, note_where
from equate_lib.smoothing.presmoothing import Smoothing, presmooth

_ABILITIES = (-2.0, -1.0, 0.0, 1.0, 2.0)
_FEW = 20


def _given_anchor(
    data: NeatData, *, level: float, smoothing: Smoothing = "loglinear_4_4_1"
) -> Conversion:
    """Equipercentile equating among the examinees with one anchor score."""
    v = round(level / data.step)
    if abs(level / data.step - v) > 1e-6 or not 0 <= v < data.x_counts.shape[-1]:
        raise InputError(
            f"{level:g} is not an anchor score: they run from 0 to {data.max_scores[2]:g} in "
            f"steps of {data.step:g}."
        )
    tables = presmooth(data, smoothing)
    x, y, start = tables.x[..., v], tables.y[..., v], 0
    if data.anchor == "internal":
        # Only the points outside the anchor can vary, whatever mass smoothing put elsewhere.
        anchor_top, start = data.x_counts.shape[-1] - 1, v
        x, y = (counts[..., v : counts.shape[-1] - anchor_top + v] for counts in (x, y))
    points = equipercentile(x, y, np.arange(data.x_scores.size) - start)
    empty = (x.sum(axis=-1) == 0) | (y.sum(axis=-1) == 0)
    equated = np.where(empty[..., None], np.nan, (points + start) * data.step)

    fewest = np.minimum(*(counts[..., v] for counts in data.anchor_frequencies))
    message = f"One group has nobody with the anchor score {level:g}."
    notes = note_where(empty, "anchor_score_unseen", message)
    message = f"One group has fewer than {_FEW} examinees with the anchor score {level:g}."
    notes += note_where((fewest < _FEW) & ~empty, "few_at_level", message)
    result = Conversion.of(data, equated, notes=tables.notes + notes)
    return replace(result, x_frequencies=data.x_counts[..., v])


def _given_ability(
    data: NeatData,
    *,
    level: float,
    model: ModelLike = "3pl",
    priors: PriorsLike = "default",
    link: LinkLike = "stocking_lord",
) -> Conversion:
    """Equipercentile equating of the scores that an item response model gives one ability."""
    scale = common_scale(data, model, priors, link)
    x, y = (total_given_ability(items, level, data.step) for items in scale.scored(data))
    return Conversion.of(data, equipercentile(x, y) * data.step, notes=scale.notes)


_FAMILIES = {
    "anchor": Method("local_anchor", _given_anchor, batched=True, designs=("neat",)),
    "ability": Method("local_ability", _given_ability, designs=("neat",), uses_responses=True),
}


@dataclass(frozen=True, eq=False, repr=False)
class LocalEquating:
    """A family of conversions. `family[level]` is the one for examinees at that level.

    Attributes:
        given: What a level is: an "anchor" score or an "ability".
        levels: The levels that have a conversion.
        notes: The levels left out, and the members' warnings.
    """

    given: str
    levels: tuple[float, ...]
    notes: tuple[Note, ...]
    _conversions: tuple[Conversion, ...]
    _method: Method

    def __getitem__(self, level: float) -> Conversion:
        for known, conversion in zip(self.levels, self._conversions, strict=True):
            if abs(known - require_number("level", level)) < 1e-9:
                return conversion
        raise InputError(f"{level:g} is not among this family's levels: {self._listed()}.")

    # Without this, Python would iterate by calling family[0], family[1] and so on.
    __iter__ = None

    def method(self, level: float) -> Method:
        """One member as a method, to bootstrap or to apply to other data."""
        return self._method.with_options(level=require_number("level", level))

    @property
    def methods(self) -> Mapping[str, Method]:
        """Every member as a method, under labels such as "anchor=6"."""
        return ReadOnlyMapping({f"{self.given}={v:g}": self.method(v) for v in self.levels})

    def to_frame(self) -> pd.DataFrame:
        """The equivalents, scores by levels. Each member's own frame flags its empty rows."""
        return pd.DataFrame(
            np.stack([conversion.equated for conversion in self._conversions], axis=-1),
            index=pd.Index(tidy_numbers(self._conversions[0].scores), name="score"),
            columns=pd.Index(tidy_numbers(np.array(self.levels)), name=self.given),
        )

    def _listed(self) -> str:
        return ", ".join(f"{level:g}" for level in self.levels)

    def __repr__(self) -> str:
        head = f"Local equating given {self.given}: {self._listed()}"
        return "\n".join([head, *map(str, self.notes)])


def local_equating(
    data: NeatData, *, given: str = "anchor", levels: Iterable[float] | None = None, **options: Any
) -> LocalEquating:
    """Equate separately at each level of proficiency.

    Two examinees with the same score can get different equivalents, so this is a way to study
    how far one table serves everyone, more than a way to report scores.

    Args:
        given: "anchor" takes the anchor score as the level (van der Linden and Wiberg, 2010).
            "ability" takes theta on group Y's scale, and needs responses or item parameters.
        levels: By default every anchor score that both groups obtained, or the abilities -2 to 2.
        **options: `smoothing` given the anchor; `model`, `priors` and `link` given ability.

    Returns:
        The family: `family[level]` is a `Conversion`, and `to_frame()` has them all.

    Raises:
        InputError: If the data have no anchor, or lack the items that "ability" needs.
        FitError: If no level has a conversion.

    >>> from equate_lib import datasets
    >>> local_equating(datasets.kbneat(), given="ability", levels=[-1, 1]).to_frame().shape
    (37, 2)
    """
    require_choice("given", given, _FAMILIES)
    if not isinstance(data, NeatData) or data.batch_shape or data.design != "neat":
        raise InputError(
            "Local equating takes one NeatData with an anchor. To equate a batch, call a "
            "member: family.method(level)(batch)."
        )
    if "level" in options:
        raise InputError("'level' is not an option of local_equating; did you mean levels=[...]?")
    if levels is None:
        shared = np.flatnonzero(np.minimum(*data.anchor_frequencies)) * data.step
        levels = shared if given == "anchor" else _ABILITIES
    listed = levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
    method, members, notes = _FAMILIES[given].with_options(**options), {}, [*data.notes]
    for level in (require_number("level", level) for level in listed):
        try:
            members[level] = method.with_options(level=level)(data)
        except FitError as error:
            notes.append(Note("level_left_out", f"{level:g} was left out. {error}", "warning"))
        else:
            notes += members[level].warnings
    if not members:
        raise FitError(" ".join(["No level has a conversion.", *(n.message for n in notes)]))
    unique = tuple(dict.fromkeys(notes))
    return LocalEquating(given, tuple(members), unique, tuple(members.values()), method)
