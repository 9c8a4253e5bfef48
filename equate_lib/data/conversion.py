"""`Conversion`, the result of every method."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, ReadOnlyMapping, frozen
from equate_lib.data import NeatData
from equate_lib.data.scores import OFF_STEP, check_step
from equate_lib.data.tables import obtained_range
from equate_lib.errors import InputError
from equate_lib.notes import Note, score_ranges
from equate_lib.storage import PathLike, read_document, write_document

_FORMAT_VERSION = 1
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Conversion:
    """A table from every score on the new form X to the scale of the old form Y.

    Nothing in it is rounded or clipped unless a note says so. In a batch the leading axes are
    replications, and a replication that failed is a row of NaN.

    Attributes:
        scores: Every possible score on X, (K + 1,).
        equated: Their equivalents on Y, (..., K + 1).
        y_max: The most possible on Y.
        method: The method's name.
        settings: Every option of the method, defaults included.
        x_frequencies: How many in group X obtained each score, if known.
        se: Standard errors, if the method computes its own.
        notes: What the reader should know, about the data and about the table.
        details: Evidence particular to the method, such as bandwidths.

    >>> table = Conversion([0, 1, 2], [0.5, 1.4, 1.3], y_max=2)
    >>> table([1, 1, 0]).tolist(), table.decreases.tolist()
    ([1.4, 1.4, 0.5], [False, False, True])
    """

    scores: Array
    equated: Array
    _: KW_ONLY
    y_max: float
    method: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    x_frequencies: Array | None = None
    se: Array | None = None
    notes: tuple[Note, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("scores", "equated", "x_frequencies", "se"):
            if (values := getattr(self, name)) is not None:
                try:
                    array = frozen(values)
                except (TypeError, ValueError):
                    raise InputError(f"A conversion's {name} must be numbers.") from None
                object.__setattr__(self, name, array)
                if self.scores.ndim != 1 or array.shape[-1:] != self.scores.shape:
                    raise InputError(
                        f"A conversion of {self.scores.size} scores needs as many values in "
                        f"{name}; its shape is {array.shape}."
                    )
        if self.scores.size < 2 or not (np.diff(self.scores) > 0).all():
            raise InputError("A conversion needs at least two scores, in rising order.")
        check_step(self.y_max, "y_max")
        object.__setattr__(self, "settings", ReadOnlyMapping(self.settings))
        object.__setattr__(self, "details", ReadOnlyMapping(self.details))
        object.__setattr__(self, "notes", tuple(dict.fromkeys(self.notes)))

    @classmethod
    def of(cls, data: NeatData, equated: ArrayLike, **fields: Any) -> Self:
        """A conversion on the scales of `data`; methods build their results with it."""
        return cls(
            data.x_scores,
            np.asarray(equated),
            y_max=data.max_scores[1],
            x_frequencies=data.x_frequencies,
            **fields,
        )

    @property
    def step(self) -> float:
        """The distance between neighbouring scores."""
        return float(self.scores[1] - self.scores[0])

    @property
    def failed(self) -> Array:
        """Which replications have no table, of shape (...)."""
        return np.asarray(~np.isfinite(self.equated).all(axis=-1))

    @property
    def decreases(self) -> Array:
        """Which scores convert to less than the score below them, (..., K + 1)."""
        return np.diff(self.equated, prepend=self.equated[..., :1]) < -_ROUNDING_ERROR

    @property
    def outside_scale(self) -> Array:
        """Which scores convert to more than half a step beyond Y's scale, (..., K + 1)."""
        margin = self.step / 2 + _ROUNDING_ERROR
        return (self.equated < -margin) | (self.equated > self.y_max + margin)

    @property
    def extrapolated(self) -> Array:
        """Which scores lie below or above all that group X obtained, (..., K + 1)."""
        if self.x_frequencies is None:
            return np.zeros(self.equated.shape, dtype=bool)
        return ~obtained_range(self.x_frequencies)

    @property
    def warnings(self) -> tuple[Note, ...]:
        """The notes that ask the reader to act."""
        return tuple(note for note in self.notes if note.level == "warning")

    def table_notes(self) -> tuple[Note, ...]:
        """Where one table decreases, leaves the scale or rests on no examinees."""
        if self.equated.ndim > 1:
            return ()
        notes = []
        if self.decreases.any():
            message = (
                f"The table decreases at {score_ranges(self.scores, self.decreases)}: a "
                "higher raw score gets a lower equated one. Do not report it; use another method."
            )
            notes.append(Note("decreasing", message, "warning"))
        if (outside := self.outside_scale).any():
            message = (
                f"At {score_ranges(self.scores, outside)} the table lies more than half a step "
                f"outside the old form's scale, 0 to {self.y_max:g}. It was not clipped."
            )
            obtained = (outside & ~self.extrapolated).any()
            notes.append(Note("outside_scale", message, "warning" if obtained else "info"))
        if self.x_frequencies is not None and (empty := self.x_frequencies == 0).any():
            message = (
                f"Nobody in group X scored {score_ranges(self.scores, empty)}; those rows rest "
                "on the method's assumptions alone."
            )
            notes.append(Note("scores_not_obtained", message))
        return tuple(notes)

    def __call__(self, scores: ArrayLike) -> Array:
        """Convert examinees' scores, each of which must be on X's scale. A blank gives NaN."""
        try:
            given = np.asarray(scores)
            given = np.where(pd.isna(given), np.nan, given) if given.dtype == object else given
            given = np.where(
                np.ma.isMA(scores) and np.ma.getmask(scores), np.nan, given.astype(float)
            )
        except (TypeError, ValueError):
            raise InputError("The scores to convert must be numbers.") from None
        rows = np.searchsorted(self.scores, given - OFF_STEP * self.step).clip(
            max=self.scores.size - 1
        )
        if (off := np.abs(self.scores[rows] - given) > OFF_STEP * self.step).any():
            raise InputError(
                f"{given[off].flat[0]:g} is not a score on form X, whose scale is "
                f"{self.scores[0]:g} to {self.scores[-1]:g} in steps of {self.step:g}."
            )
        return np.where(np.isnan(given), np.nan, self.equated[..., rows])

    def to_frame(self) -> pd.DataFrame:
        """One row a score: `score`, `equated`, `se` if known, `examinees` and `flags`."""
        if self.equated.ndim > 1:
            raise InputError("to_frame() takes one table; a batch's tables are in .equated.")
        columns = {"score": tidy_numbers(self.scores), "equated": self.equated}
        marks = {"decreases": self.decreases, "outside_scale": self.outside_scale}
        if self.se is not None:
            columns["se"] = self.se
        if self.x_frequencies is not None:
            columns["examinees"] = tidy_numbers(self.x_frequencies)
            marks["extrapolated"] = self.extrapolated
            marks["not_obtained"] = (self.x_frequencies == 0) & ~self.extrapolated
        flags = [" ".join(m for m in marks if marks[m][i]) for i in range(self.scores.size)]
        return pd.DataFrame(columns).assign(flags=flags)

    def save(self, path: PathLike) -> None:
        """Keep the table, its settings, notes and details as versioned JSON."""
        names = Conversion.__dataclass_fields__
        write_document(path, "conversion", _FORMAT_VERSION, {n: getattr(self, n) for n in names})

    @staticmethod
    def load(path: PathLike) -> "Conversion":
        """Open a saved table. Its settings and details come back as plain lists and mappings."""
        document = read_document(path, "conversion", _FORMAT_VERSION)
        try:
            fields = {name: document[name] for name in Conversion.__dataclass_fields__}
            fields["notes"] = tuple(Note(**note) for note in fields["notes"])
            return Conversion(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The conversion in {path} is damaged: {error}") from error

    def __repr__(self) -> str:
        head = f"Conversion by {self.method or 'an unnamed method'}"
        if self.equated.ndim > 1:
            head += f": {self.failed.size} replications, {self.failed.sum()} failed"
        else:
            rows = np.unique(np.linspace(0, self.scores.size - 1, 5).round().astype(int))
            head += ": " + ", ".join(f"{self.scores[i]:g} → {self.equated[i]:z.2f}" for i in rows)
        return "\n".join([head, *map(str, self.notes)])


def tidy_numbers(values: Array) -> Array:
    """Whole numbers as integers, so that tables print 22 and not 22.0."""
    return values.astype(int) if (values % 1 == 0).all() else values
