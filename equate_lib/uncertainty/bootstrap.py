"""Bootstrap standard errors for any methods, on shared resamples."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from threading import Lock

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, ReadOnlyMapping, Rng, generator
from equate_lib._util.progress import progress_bar
from equate_lib._util.threads import single_threaded
from equate_lib._util.validators import require_choice, require_count
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion, tidy_numbers
from equate_lib.data.resampling import Resampler
from equate_lib.ensembles.ensemble import Ensemble
from equate_lib.errors import InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import Methods, get_method, labelled_methods, method_names
from equate_lib.notes import Note, note_where

_CELLS_A_CHUNK = 250_000
_RESPONSES_A_CHUNK = 2_000_000
_MOST_THREADS = 4
_STEPPED_DOWN = "smoothing_stepped_down"


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Each method's table on the data and on every resample.

    Attributes:
        estimates: Each method's conversion of the data themselves, by label.
        replicates: Each method's tables (reps, K + 1); a failed replication is a row of NaN.
        notes: Failures, and what the standard errors leave out.
    """

    estimates: Mapping[str, Conversion]
    replicates: Mapping[str, Array]
    notes: tuple[Note, ...] = ()

    @property
    def se(self) -> pd.DataFrame:
        """Standard errors, scores by methods: the SD over the replications that succeeded."""
        return self._frame(self._se)

    @cached_property
    def _se(self) -> dict[str, Array]:
        return {label: _spread(tables) for label, tables in self.replicates.items()}

    @property
    def failures(self) -> pd.Series:
        """How many replications failed, by method."""
        counts = {k: int(np.isnan(tables[:, 0]).sum()) for k, tables in self.replicates.items()}
        return pd.Series(counts, name="failures")

    def interval(self, method: str, *, level: float = 0.95) -> pd.DataFrame:
        """One method's percentile interval at each score: columns `lower` and `upper`."""
        tails = interval_tails(level)
        tables = _succeeded(self._tables(method))
        if not len(tables):
            raise InputError(f"{method} failed in every replication, so it has no interval.")
        lower, upper = np.quantile(tables, tails, axis=0)
        return self._frame({"lower": lower, "upper": upper})

    def difference(self, first: str, second: str) -> pd.DataFrame:
        """`first` minus `second` at each score, with its paired error: `difference` and `se`."""
        se = _spread(self._tables(first) - self._tables(second))
        gap = self.estimates[first].equated - self.estimates[second].equated
        return self._frame({"difference": gap, "se": se})

    def to_frame(self) -> pd.DataFrame:
        """One row a method and score: `method`, `score`, `equated` and `se`."""
        frames = {
            label: self._frame({"equated": estimate.equated, "se": self._se[label]})
            for label, estimate in self.estimates.items()
        }
        return pd.concat(frames, names=["method"]).reset_index()

    def _tables(self, method: str) -> Array:
        require_choice("method", method, self.replicates)
        return self.replicates[method]

    def _frame(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        scores = next(iter(self.estimates.values())).scores
        return pd.DataFrame(dict(columns), index=pd.Index(tidy_numbers(scores), name="score"))

    def __repr__(self) -> str:
        reps = len(next(iter(self.replicates.values())))
        head = f"Bootstrap of {', '.join(self.replicates)}: {reps} replications"
        return "\n".join([head, *map(str, self.notes)])


def bootstrap(
    data: NeatData,
    methods: Methods,
    *,
    reps: int = 1000,
    rng: Rng = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> Bootstrap:
    """Resample the examinees of each group, and equate every resample by every method.

    Everything that a method estimates is estimated again: smoothing, calibration, weights. To
    hold an ensemble's weights fixed, which is far quicker, pass its result's `ensemble`.

    Args:
        methods: A name, `Method` or function; a list of them; or a mapping from labels to them.
        reps: The number of resamples.
        rng: One seed for the resamples and for any method that draws random numbers.
        chunk_size: Resamples held at once. It changes memory use, not the resamples.
        progress: Show a bar. By default, in a terminal when the work is long.
    """
    reps = require_count("reps", reps, minimum=2)
    resample_rng, method_rng = generator(rng).spawn(2)
    labelled = labelled_methods(methods)
    streams = method_rng.spawn(len(labelled))
    seeded = {k: _seeded(m, s) for (k, m), s in zip(labelled.items(), streams, strict=True)}
    estimates = {label: method(data) for label, method in seeded.items()}

    responses = data.has_responses and any(map(_may_read_responses, seeded.values()))
    resampler = Resampler(data, resample_rng, responses=responses)
    if chunk_size is None:
        chunk_size = _chunk_size(data, responses, all(m.batched for m in seeded.values()))
    chunk_size = require_count("chunk_size", chunk_size)
    shape = reps, data.x_scores.size
    replicates, simplified = _replicate(resampler, seeded, shape, chunk_size, progress)
    notes = _notes(seeded, estimates, replicates, simplified)
    return Bootstrap(ReadOnlyMapping(estimates), ReadOnlyMapping(replicates), notes)


def interval_tails(level: float) -> list[float]:
    """The two quantiles that enclose this share."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level={level!r} must lie between 0 and 1, such as 0.95.")
    return [(1 - level) / 2, (1 + level) / 2]


def _replicate(
    resampler: Resampler,
    methods: Mapping[str, Method],
    shape: tuple[int, int],
    chunk_size: int,
    progress: bool | None,
) -> tuple[dict[str, Array], set[str]]:
    """Every method's tables on every resample, and the methods whose smoothing stepped down."""
    reps = shape[0]
    replicates = {label: np.empty(shape) for label in methods}
    starts = range(0, reps, chunk_size)
    waiting, turn = iter(starts), Lock()
    refusals: dict[str, InputError] = {}
    simplified = set()

    def next_chunk(_: int) -> int:
        # Chunks are drawn in order, so the threads' timing cannot change a number.
        with turn:
            start = next(waiting)
            batch = resampler.draw(min(chunk_size, reps - start))
        for label, method in methods.items():
            rows = replicates[label][start : start + chunk_size]
            try:
                result = method(batch)
            except InputError as refusal:
                if method.batched and not isinstance(method, Ensemble):
                    raise
                # Every resample of a short chunk can be refused by bad luck alone.
                rows[:], refusals[label] = np.nan, refusal
                continue
            rows[:] = result.equated
            if any(note.code == _STEPPED_DOWN for note in result.notes):
                simplified.add(label)
        return batch.batch_shape[0]

    threads = min(len(starts), os.cpu_count() or 1, _MOST_THREADS)
    with progress_bar(reps, "Bootstrap", progress) as bar, ExitStack() as stack:
        run: Callable[..., Iterator[int]] = map
        if threads > 1 and all(map(_order_is_irrelevant, methods.values())):
            stack.enter_context(single_threaded())
            run = stack.enter_context(ThreadPoolExecutor(threads)).map
        for done in run(next_chunk, starts):
            bar.update(done)
    for label, tables in replicates.items():
        if label in refusals and np.isnan(tables).all():
            raise refusals[label]
        tables.setflags(write=False)
    return replicates, simplified


def _may_read_responses(method: Method) -> bool:
    """A plain function does not say, and without them it might quietly take another route."""
    if isinstance(method, Ensemble):
        return any(map(_may_read_responses, method.learners.values()))
    return method.uses_responses or not method.batched


def _order_is_irrelevant(method: Method) -> bool:
    """Whether this is plain array work, with no random stream or user's code that threads upset."""
    plain = method.batched and not method.uses_responses and "rng" not in method.defaults
    registered = method.name in method_names()
    return plain and registered and get_method(method.name).function is method.function


def _seeded(method: Method, stream: np.random.Generator) -> Method:
    unseeded = "rng" in method.defaults and method.options.get("rng") is None
    return method.with_options(rng=stream) if unseeded else method


def _chunk_size(data: NeatData, responses: bool, batched: bool) -> int:
    size = _CELLS_A_CHUNK // max(data.x_counts.size, data.y_counts.size)
    if responses and data.x_items is not None:
        examinees = sum(float(group.n) for group in data.moments)
        size = min(size, int(_RESPONSES_A_CHUNK // (examinees * len(data.x_items.names))))
    # Methods that loop gain nothing from long chunks, and the bar would stand still.
    return max(1, size if batched else min(size, 20))


def _notes(
    methods: Mapping[str, Method],
    estimates: Mapping[str, Conversion],
    replicates: Mapping[str, Array],
    simplified: set[str],
) -> tuple[Note, ...]:
    notes: list[Note] = []
    for label, method in methods.items():
        message = f"{label} had no answer. Its standard errors rest on the other replications."
        notes += note_where(np.isnan(replicates[label][:, 0]), "failed", message)
        if label in simplified:
            message = f"In some resamples {label} had to smooth with a simpler model."
            notes.append(Note("resamples_stepped_down", message))
        if isinstance(method, Ensemble) and method.weights.ndim == 2:
            message = f"The standard errors of {label} hold its weights fixed."
            notes.append(Note("weights_fixed", message))
        if _rests_on_given_parameters(estimates[label]):
            message = (
                f"{label} was given item parameters, which stay fixed; its standard errors leave "
                "out the uncertainty of their calibration."
            )
            notes.append(Note("parameters_fixed", message, "warning"))
    return tuple(notes)


def _rests_on_given_parameters(estimate: Conversion) -> bool:
    learners = getattr(estimate, "learners", {}).values()
    return any(n.code == "parameters_supplied" for c in (estimate, *learners) for n in c.notes)


def _succeeded(tables: Array) -> Array:
    failed = np.isnan(tables[:, 0])
    return tables[~failed] if failed.any() else tables


def _spread(tables: Array) -> Array:
    tables = _succeeded(tables)
    return tables.std(axis=0, ddof=1) if len(tables) > 1 else np.full(tables.shape[1], np.nan)
