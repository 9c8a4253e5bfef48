"""Run a simulation study."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from equate_lib._util.arrays import Array, Rng, frozen
from equate_lib._util.progress import progress_bar
from equate_lib._util.threads import single_threaded
from equate_lib._util.validators import require_count
from equate_lib.ensembles.empirical import learner_errors, seeded_methods
from equate_lib.ensembles.weighting import error_weights
from equate_lib.errors import InputError
from equate_lib.methods.registry import Methods
from equate_lib.notes import Note
from equate_lib.populations.simulated import Population
from equate_lib.storage import PathLike
from equate_lib.studies.checkpoints import Checkpoint
from equate_lib.studies.design import Design
from equate_lib.studies.replications import (
    MEASURES,
    TEACHING_POOL,
    Source,
    equate_samples,
    run_block,
    sources,
)
from equate_lib.studies.results import Study
from equate_lib.studies.workers import run_tasks

_BLOCKS_A_TASK = 10
_TASKS_WANTED = 64


def run_study(
    preset: str = "paper",
    *,
    drifts: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    reps: int | None = None,
    powers: Sequence[float] | None = None,
    learners: Methods | None = None,
    methods: Methods | None = None,
    population: Population | None = None,
    weight_drift: float | None = None,
    pool_size: int | None = None,
    error: str | None = None,
    reuse_pool: bool = False,
    rng: Rng = None,
    workers: int | None = None,
    cluster: Any = None,
    chunk_size: int | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> Study:
    """Learn 3E's weights once, then score ensembles and learners on samples from other pools.

    A setting left as None comes from the preset. The arguments from `workers` on change how the
    work is done, and never its numbers.

    Args:
        preset: "paper", the study of Jiang et al. (2023) on the KBneat item parameters; or
            "paper_reversed", the same with the sign of every drift reversed, against the text.
        drifts: Group Y's mean ability minus group X's, in each condition.
        sizes: Examinees a group, in each condition; at most 1,000,000, as is `pool_size`.
        reps: Replications of each condition; at most 10,000,000.
        powers: One weighting scheme each.
        learners: What the ensembles combine. The best in each replication is the "reference".
        methods: Further methods to score on the same samples.
        population: The forms and abilities. The drifts replace group Y's mean.
        weight_drift: The drift at which the weights are learned.
        pool_size: Examinees a group in each pool. Samples are drawn with replacement.
        error: A learner's error at a score, as for the method "3e".
        reuse_pool: Draw the samples from the very examinees who taught the weights.
        rng: The seed. With None, a resumed study's own, or else a fresh one, which is recorded.
        workers: Processes to use. By default, all cores if the work proves long enough.
        cluster: A Dask client or cluster, or its scheduler's address, to use in their place.
        chunk_size: Replications handed to a worker at a time, rounded up to whole blocks.
        checkpoint: A folder in which finished conditions are kept, and from which they resume.
        progress: Show a bar. By default, in a terminal when the work is long.

    Returns:
        Every method's errors in every condition, with the weights and the settings.

    Raises:
        InputError: If a setting is unusable, or differs from the checkpoint's.
        FitError: If no learner has an answer for the pool that teaches the weights.

    >>> study = run_study(drifts=[0.3], sizes=[200], reps=20, powers=[1, 50], rng=1)
    >>> list(study.table("abs_bias"))
    ['reference', 'swa', 'prwa_50']
    """
    for name, value in (("workers", workers), ("chunk_size", chunk_size)):
        if value is not None:
            require_count(name, value)
    if workers is not None and cluster is not None:
        raise InputError("Give workers or cluster, not both: a cluster has its own workers.")
    store = None if checkpoint is None else Checkpoint(checkpoint)
    design = Design.of(
        preset,
        drifts=drifts,
        sizes=sizes,
        reps=reps,
        powers=powers,
        learners=learners,
        methods=methods,
        population=population,
        weight_drift=weight_drift,
        pool_size=pool_size,
        error=error,
        reuse_pool=reuse_pool,
        rng=store.seed if rng is None and store is not None else rng,
    )
    with single_threaded():
        weights, notes = _learn_weights(design)
        sums = _run(design, weights, store, workers, cluster, chunk_size, progress)
    return Study(design.settings(), weights, sums, (*notes, *_notes(design, sums)))


def _run(
    design: Design,
    weights: Array,
    store: Checkpoint | None,
    workers: int | None,
    cluster: Any,
    chunk_size: int | None,
    progress: bool | None,
) -> Array:
    """Every condition's sums, as `run_block` lays them out."""
    shape = (3, 2 * len(MEASURES) + 1, len(design.labels))
    finished = []
    if store is not None:
        finished = store.resume(design.settings(), _probe(design, weights), shape)
    remaining = design.conditions[len(finished) :]
    chunks = {n: _chunks(design, n, chunk_size) for n in design.sizes}
    count = sum(len(chunks[n]) for _, n in remaining)
    results = run_tasks(
        _tasks(design, weights, remaining, chunks),
        count,
        workers=workers,
        cluster=cluster,
        thread_safe=design.thread_safe,
    )
    blocks, failed = chain.from_iterable(results), False
    with progress_bar(len(remaining) * design.reps, "Study", progress) as bar:
        try:
            for _, n in remaining:
                sums, size = np.zeros(shape), design.block_size(n)
                # Adding block by block, in order, makes even the last digits repeatable.
                for start in range(0, design.reps, size):
                    sums += next(blocks)
                    bar.update(min(size, design.reps - start))
                finished.append(sums)
                if store is not None:
                    store.add(sums)
            next(blocks, None)
        except Exception:
            failed = True
            raise
        finally:
            if store is not None and remaining:
                store.save(failed=failed)
            results.close()
    return frozen(finished)


def _learn_weights(design: Design) -> tuple[Array, tuple[Note, ...]]:
    """Each scheme's weights, (schemes, KX + 1, L)."""
    population = design.population_at(design.weight_drift)
    pool = population.pool(design.pool_size, rng=design.stream(TEACHING_POOL))
    errors, notes, _ = learner_errors(
        pool, seeded_methods(design.learners, design.rng), design.error
    )
    weights = frozen([error_weights(errors, power=power) for power in design.powers])
    return weights, (*population.notes, *notes)


def _probe(design: Design, weights: Array) -> Array:
    """Every method's table for one sample."""
    data = design.population.sample(500, reps=1, responses=True, rng=design.rng)
    return equate_samples(design, weights, data, design.stream())[:, 0]


def _chunks(design: Design, n: int, chunk_size: int | None) -> list[range]:
    """The blocks of one condition, grouped into tasks."""
    size = design.block_size(n)
    blocks = range(-(-design.reps // size))
    if chunk_size is None:
        step = min(_BLOCKS_A_TASK, max(1, len(blocks) * len(design.conditions) // _TASKS_WANTED))
    else:
        step = -(-chunk_size // size)
    return [blocks[start : start + step] for start in blocks[::step]]


def _tasks(
    design: Design,
    weights: Array,
    conditions: list[tuple[float, int]],
    chunks: dict[int, list[range]],
) -> Iterator[Callable[[], list[Array]]]:
    drifts = list(dict.fromkeys(drift for drift, _ in conditions))
    for drift, source in zip(drifts, sources(design, drifts), strict=False):
        for n in (n for at, n in conditions if at == drift):
            for chunk in chunks[n]:
                yield partial(_run_chunk, design, weights, source, drift, n, chunk)


def _run_chunk(
    design: Design, weights: Array, source: Source, drift: float, n: int, chunk: range
) -> list[Array]:
    return [run_block(design, weights, source, drift, n, block) for block in chunk]


def _notes(design: Design, sums: Array) -> list[Note]:
    message = (
        "Standard errors cover the drawing of samples. The pools and the weights stay fixed, so "
        "another seed can move a result by more."
    )
    notes = [Note("pools_fixed", message)]
    total = design.reps * len(design.conditions)
    for label, succeeded in zip(design.labels, sums[:, 0, 0].sum(axis=0), strict=True):
        if succeeded < total:
            message = (
                f"{label} had no answer in {total - succeeded:.0f} of {total} replications. Its "
                "results rest on the others."
            )
            left_out = " The ensembles did without it there." * (label in design.learners)
            notes.append(Note("failed", message + left_out, "warning"))
    if max(design.sizes) > design.pool_size:
        message = (
            f"Samples of {max(design.sizes):,} hold no more information than their pool of "
            f"{design.pool_size:,}. Raise pool_size."
        )
        notes.append(Note("pool_too_small", message, "warning"))
    return notes
