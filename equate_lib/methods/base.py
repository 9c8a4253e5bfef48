"""`Method`: data in, conversion out."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from equate_lib._util.arrays import Array, ReadOnlyMapping, Rng
from equate_lib._util.text import suggest
from equate_lib._util.threads import single_threaded
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.resampling import too_few_for_errors
from equate_lib.errors import EquatingError, FitError, InputError
from equate_lib.notes import Note, note_where

_DESIGN_REMEDIES = {
    "neat": (
        "It would ignore the difference between the groups. Choose a NEAT method or, if the "
        "groups are equivalent, pass data.as_random_groups()."
    ),
    "random_groups": "Without an anchor, use mean, linear, circle_arc or equipercentile.",
    "single_group": "Without an anchor, use mean, linear, circle_arc or equipercentile.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Method:
    """An equating method with its options. Calling it on data gives a `Conversion`.

    Attributes:
        name: The name that results and tables show.
        function: Takes the data, then options by name. Returns the equated scores, or a
            `Conversion` built with `Conversion.of`.
        options: The options that differ from the function's defaults.
        batched: Whether `function` takes leading replication axes. If not, it is given one
            replication at a time.
        designs: The designs that it applies to.
        uses_responses: Whether it reads item responses, which the bootstrap must then resample.
        in_batches: Options that spare each replication the evidence that a batch does not keep.

    >>> data = NeatData.from_scores([1, 2, 4], [0, 1, 2], [2, 3, 3], [1, 1, 2],
    ...                             anchor="internal", max_scores=(4, 4, 2))
    >>> Method("add_one", lambda data: data.x_scores + 1)(data).equated.tolist()
    [1.0, 2.0, 3.0, 4.0, 5.0]
    """

    name: str
    function: Callable[..., Any]
    _: KW_ONLY
    options: Mapping[str, Any] = field(default_factory=dict)
    batched: bool = False
    designs: tuple[str, ...] = ("neat", "random_groups", "single_group")
    uses_responses: bool = False
    in_batches: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"The method {self.name!r} needs a function; got {self.function!r}.")
        object.__setattr__(self, "options", ReadOnlyMapping(self.options))
        for option in self.options:
            if option not in self.defaults:
                hint = suggest(option, self.defaults) if self.defaults else "It takes no options."
                raise InputError(f"{option!r} is not an option of {self.name}. {hint}")

    @cached_property
    def defaults(self) -> Mapping[str, Any]:
        """Every option, with its default."""
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return ReadOnlyMapping(
            {
                p.name: None if p.default is p.empty else p.default
                for p in parameters
                if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)
            }
        )

    @property
    def label(self) -> str:
        """The name, followed by any options but the seed: "tucker_linear(weight=0.5)"."""
        shown = ", ".join(f"{k}={_brief(v)}" for k, v in self.options.items() if k != "rng")
        return f"{self.name}({shown})" if shown else self.name

    def with_options(self, **options: Any) -> Self:
        """The same method with these options as well."""
        return replace(self, options={**self.options, **options}) if options else self

    @property
    def is_random(self) -> bool:
        """Whether it draws random numbers, and so takes `rng`."""
        return "rng" in self.defaults

    @property
    def is_quick(self) -> bool:
        """Whether it is array work on the score tables alone, cheap to repeat on resamples."""
        return self.batched and not self.uses_responses and not self.is_random

    def seeded(self, rng: Rng) -> Self:
        """The same method with this seed, if it draws random numbers and has none of its own."""
        unseeded = self.is_random and self.options.get("rng") is None
        return self.with_options(rng=rng) if unseeded else self

    @single_threaded()
    def __call__(self, data: NeatData) -> Conversion:
        """Equate. One data set that fails raises an error; in a batch it becomes a row of NaN."""
        self._check(data)
        looped = bool(data.batch_shape) and not self.batched
        result = self._one_by_one(data) if looped else self._estimate(data)
        failed = result.failed | data.unusable
        if failed.ndim == 0 and failed:
            causes = " ".join(note.message for note in result.warnings)
            raise FitError(
                f"{self.name} has no answer for these data. {causes}".strip(), method=self.name
            )
        equated = np.where(failed[..., None], np.nan, result.equated)
        failures = note_where(failed, "failed", f"{self.name} had no answer.")
        too_few = () if result.se is None else too_few_for_errors(data)
        return replace(
            result,
            equated=equated,
            se=None if too_few else result.se,
            method=self.name,
            settings={**self.defaults, **self.options, **result.settings},
            notes=(*data.notes, *result.notes, *failures, *too_few, *result.table_notes()),
        )

    def _check(self, data: NeatData) -> None:
        if not isinstance(data, NeatData):
            raise InputError(
                f"Methods take NeatData, not {type(data).__name__}. Build it with "
                "NeatData.from_scores or NeatData.from_responses."
            )
        if data.design not in self.designs:
            raise InputError(
                f"{self.name} does not apply to the {data.design} design. "
                f"{_DESIGN_REMEDIES[data.design]}"
            )
        if not data.batch_shape:
            data.require_usable()

    def _estimate(self, data: NeatData) -> Conversion:
        # Degenerate replications turn into NaN, which the caller counts.
        with np.errstate(divide="ignore", invalid="ignore"):
            result = self.function(data, **self.options)
        equated = result.equated if isinstance(result, Conversion) else np.asarray(result)
        expected = (*data.batch_shape, data.x_scores.size)
        if equated.shape != expected or equated.dtype.kind not in "iuf":
            raise InputError(
                f"{self.name} must return one number for each score on X, shape {expected}; it "
                f"returned {equated.dtype} of shape {equated.shape}."
            )
        return result if isinstance(result, Conversion) else Conversion.of(data, equated)

    def _one_by_one(self, data: NeatData) -> Conversion:
        equated: Array = np.full((*data.batch_shape, data.x_scores.size), np.nan)
        examples: dict[str, Note] = {}
        happened: dict[str, Array] = {}
        refusals, lean = [], self.with_options(**self.in_batches)
        for index in np.ndindex(data.batch_shape):
            if data.unusable[index]:
                continue
            try:
                result = lean._estimate(data[index])
                equated[index], notes = result.equated, result.notes
            except (EquatingError, ArithmeticError, np.linalg.LinAlgError) as error:
                notes = (Note("error", str(error), "warning"),)
                refusals += [error] if isinstance(error, InputError) else []
            for note in (note for note in notes if note not in data.notes):
                examples.setdefault(note.code, note)
                happened.setdefault(note.code, np.zeros(data.batch_shape, bool))[index] = True
        # What every replication refuses is a mistake in the call, not bad luck in the sample.
        if refusals and len(refusals) == np.count_nonzero(~data.unusable):
            raise refusals[0]
        notes = tuple(
            counted
            for code, note in examples.items()
            for counted in note_where(
                happened[code], code, f"(first case) {note.message}", note.level
            )
        )
        return Conversion.of(data, equated, notes=notes)

    def describe_for_storage(self) -> dict[str, Any]:
        return {"name": self.name, "options": self.options}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.label}>"


def _brief(value: Any) -> str:
    if isinstance(value, Method):
        return value.label
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value))}]"
    return str(getattr(value, "__name__", value))
