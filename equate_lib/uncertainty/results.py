"""`StandardErrors`, what the bootstrap and the delta method both give."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_choice
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class StandardErrors(ABC):
    """The standard errors of several methods on one data set, and of their differences.

    Attributes:
        estimates: Each method's conversion of the data, by label.
        notes: What the errors leave out, and where they are not to be trusted.
    """

    estimates: Mapping[str, Conversion]
    notes: tuple[Note, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def _error(self, label: str) -> Array: ...

    @abstractmethod
    def _paired_error(self, first: str, second: str) -> Array: ...

    @abstractmethod
    def _title(self) -> str: ...

    @cached_property
    def _errors(self) -> dict[str, Array]:
        return {label: self._error(label) for label in self.estimates}

    @property
    def se(self) -> pd.DataFrame:
        """Standard errors, scores by methods."""
        return self._frame(self._errors)

    def difference(self, first: str, second: str) -> pd.DataFrame:
        """`first` minus `second` at each score, with its paired error: `difference` and `se`."""
        for label in (first, second):
            require_choice("method", label, self.estimates)
        gap = self.estimates[first].equated - self.estimates[second].equated
        return self._frame({"difference": gap, "se": self._paired_error(first, second)})

    def to_frame(self) -> pd.DataFrame:
        """One row a method and score: `method`, `score`, `equated` and `se`."""
        frames = {
            label: self._frame({"equated": estimate.equated, "se": self._errors[label]})
            for label, estimate in self.estimates.items()
        }
        return pd.concat(frames, names=["method"]).reset_index()

    def _frame(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        scores = next(iter(self.estimates.values())).scores
        return pd.DataFrame(dict(columns), index=pd.Index(tidy_numbers(scores), name="score"))

    def __repr__(self) -> str:
        return "\n".join([self._title(), *map(str, self.notes)])
