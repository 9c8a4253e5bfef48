"""Array, immutability and random-number conventions shared by the whole library."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import ArrayLike, DTypeLike, NDArray

from equate_lib.errors import InputError

Array: TypeAlias = NDArray[Any]
Rng: TypeAlias = int | np.random.Generator | SeedSequence | None


class ReadOnlyMapping(Mapping[str, Any]):
    """A mapping that cannot be changed and, unlike a proxy, can be sent to another process."""

    def __init__(self, items: Mapping[str, Any]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


def frozen(values: ArrayLike, dtype: DTypeLike = float) -> Array:
    """A read-only copy, so that an immutable object shares no memory with its caller."""
    array = np.array(values, dtype=dtype)
    array.setflags(write=False)
    return array


def correlation(first: Array, second: Array, undefined: float = np.nan) -> float:
    """Pearson's; `undefined` if either does not vary."""
    first, second = (values - values.sum() / max(values.size, 1) for values in (first, second))
    spread = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / spread) if spread > 1e-6 else undefined


def generator(rng: Rng) -> np.random.Generator:
    """The generator for a seed. A generator passes through, and None draws a fresh seed."""
    try:
        # Spawning changes a SeedSequence, and the same seed must give the same numbers twice.
        made = np.random.default_rng(deepcopy(rng) if isinstance(rng, SeedSequence) else rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng={rng!r} is not a seed. Give a whole number from 0 up, or a NumPy Generator."
        ) from None
    can_spawn = isinstance(made.bit_generator.seed_seq, SeedSequence)
    return made if can_spawn else np.random.default_rng(made.integers(2**63, size=4))
