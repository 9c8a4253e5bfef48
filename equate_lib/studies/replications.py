"""One block of replications: draw samples from a pool, equate them and score every method."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import FormItems, NeatData
from equate_lib.ensembles.ensemble import weighted_table
from equate_lib.methods.base import Method
from equate_lib.populations.simulated import draw_group
from equate_lib.studies.design import Design

MEASURES = ("bias", "abs_bias", "rmsd", "equating_rmse")

# The first number in the key of each random stream.
TEACHING_POOL, SAMPLING_POOL, SAMPLES = range(3)


@dataclass(frozen=True, eq=False)
class Source:
    """The pool from which one drift's samples come, with what is known of its population.

    Attributes:
        x_cells: Each group X examinee's place in the flattened total-by-anchor table.
        y_cells: The same for group Y.
        criterion_cells: Each group X examinee's place in the table of X by Y scores.
        items: Both forms with the pool's responses, if a method needs them.
        truth: The population's equipercentile function in group X.
        x_distribution: Group X's exact distribution on form X.
    """

    x_cells: Array
    y_cells: Array
    criterion_cells: Array
    items: tuple[FormItems | None, FormItems | None]
    truth: Array
    x_distribution: Array


def sources(design: Design, drifts: Iterable[float]) -> Iterator[Source]:
    """Each drift's source. They share group X, and group Y differs by the drift alone."""
    population, size = design.population, design.pool_size
    key = TEACHING_POOL if design.reuse_pool else SAMPLING_POOL
    _, y_size, v_size = population._sizes

    def cells(rows: Array, columns: Array, width: int) -> Array:
        return np.rint((rows * width + columns) / population.step).astype(np.intp)

    x, x_items = draw_group(population, 0, size, design.stream(key).spawn(2)[0])
    truth, shares = population.true_conversion().equated, population.distribution("X", group="X")
    for drift in drifts:
        y, y_items = draw_group(
            design.population_at(drift), 1, size, design.stream(key).spawn(2)[1]
        )
        yield Source(
            cells(x.total, x.anchor, v_size),
            cells(y.total, y.anchor, v_size),
            cells(x.total, x.other_form, y_size),
            (x_items, y_items) if design.uses_responses else (None, None),
            truth,
            shares,
        )


def draw_samples(
    design: Design, source: Source, n: int, reps: int, rng: np.random.Generator
) -> tuple[NeatData, Array]:
    """Samples drawn with replacement, and group X's counts by X and Y score in each."""
    x_size, y_size, v_size = design.population._sizes
    x_rows, y_rows = rng.integers(design.pool_size, size=(2, reps, n))

    def count(cells: Array, rows: Array, shape: tuple[int, int]) -> Array:
        size = shape[0] * shape[1]
        drawn = cells.take(rows, mode="clip")
        drawn += np.arange(0, reps * size, size)[:, None]
        return np.bincount(drawn.ravel(), minlength=reps * size).reshape(reps, *shape)

    x_items, y_items = (
        replace(items, responses=items.responses[rows])
        if items is not None and items.responses is not None
        else None
        for items, rows in zip(source.items, (x_rows, y_rows), strict=True)
    )
    data = NeatData(
        count(source.x_cells, x_rows, (x_size, v_size)),
        count(source.y_cells, y_rows, (y_size, v_size)),
        anchor=design.population.anchor,
        step=design.population.step,
        x_items=x_items,
        y_items=y_items,
    )
    return data, count(source.criterion_cells, x_rows, (x_size, y_size))


def equate_samples(
    design: Design, weights: Array, data: NeatData, rng: np.random.Generator
) -> Array:
    """The tables (M, R, KX + 1) of the ensembles, the learners and the further methods."""
    learners = _tables(design.learners, data, rng)
    stacked = np.stack(learners, axis=-1)
    ensembles = [weighted_table(stacked, scheme) for scheme in weights]
    tables = np.stack([*ensembles, *learners, *_tables(design.methods, data, rng)])
    tables[~np.isfinite(tables).all(axis=-1)] = np.nan
    return tables


def _tables(methods: Mapping[str, Method], data: NeatData, rng: np.random.Generator) -> list[Array]:
    tables = []
    for method in methods.values():
        if method.is_random and not isinstance(method.options.get("rng"), Integral):
            method = method.with_options(rng=rng.spawn(1)[0])
        tables.append(method(data).equated)
    return tables


def examinee_measures(tables: Array, counts: Array) -> tuple[Array, Array, Array]:
    """BIAS, AbsBIAS and RMSD (M, R) of tables (M, R, KX + 1), from counts (R, KX + 1, KY + 1).

    The same as `error_measures` over the examinees, but from running sums over the Y scores.
    """
    y = np.arange(counts.shape[-1], dtype=float)
    counts = counts.astype(float)
    at_or_below = np.less_equal.outer(y, y).astype(float)
    flat = counts.reshape(-1, y.size)
    people, points = (
        (flat @ m).reshape(counts.shape) for m in (at_or_below, y[:, None] * at_or_below)
    )
    at_x, total = people[..., -1], points[..., -1]
    n = at_x.sum(axis=-1)
    signed = (tables * at_x - total).sum(axis=-1)
    squared = (tables * (tables * at_x - 2 * total)).sum(axis=-1) + (counts @ y**2).sum(axis=-1)
    # |e - y| is 2 max(e - y, 0) - (e - y), and the maximum involves only the scores up to e.
    last = np.nan_to_num(tables).clip(0, y[-1]).astype(np.intp)
    last += np.arange(0, counts.size, y.size).reshape(at_x.shape)
    above = ((tables * people.take(last) - points.take(last)) * (tables >= 0)).sum(axis=-1)
    return signed / n, (2 * above - signed) / n, np.sqrt(np.maximum(squared, 0) / n)


def run_block(
    design: Design, weights: Array, source: Source, drift: float, n: int, block: int
) -> Array:
    """The count, sum and sum of squares over one block's replications, (3, 9, methods).

    The nine quantities are the four measures, each one's excess over the reference's, and whether
    the table decreases. Blocks add up, so memory does not grow with the replications.
    """
    size = design.block_size(n)
    drift_bits = int(np.float64(drift).view(np.uint64))
    rng = design.stream(SAMPLES, *divmod(drift_bits, 2**32), n, block)
    data, counts = draw_samples(design, source, n, min(size, design.reps - block * size), rng)
    tables = equate_samples(design, weights, data, rng)
    from_truth = np.sqrt((tables - source.truth) ** 2 @ source.x_distribution)
    in_steps = examinee_measures(tables / data.step, counts)
    measures = np.stack([*(measure * data.step for measure in in_steps), from_truth])

    learners = measures[:, len(weights) : len(weights) + len(design.learners)]
    best = np.nan_to_num(np.abs(learners), nan=np.inf).argmin(axis=1, keepdims=True)
    reference = np.take_along_axis(learners, best, axis=1)
    measures = np.concatenate([reference, measures], axis=1)
    decreases = np.where(np.isnan(from_truth), np.nan, (np.diff(tables) < -1e-9).any(axis=-1))
    # The reference is a different learner for each measure, so it has no one table to decrease.
    decreases = np.concatenate([np.full_like(decreases[:1], np.nan), decreases])
    values = np.concatenate([measures, measures - reference, decreases[None]])
    known = np.isfinite(values)
    values = np.where(known, values, 0)
    return np.stack([known.sum(axis=-1), values.sum(axis=-1), (values**2).sum(axis=-1)])
