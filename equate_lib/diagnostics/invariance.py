"""Whether subgroups would be given the same conversion (Dorans and Holland, 2000)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, Rng, frozen, generator
from equate_lib._util.validators import require_count
from equate_lib.data import NeatData
from equate_lib.data.conversion import tidy_numbers
from equate_lib.data.resampling import CELLS_A_BATCH, Resampler, in_batches
from equate_lib.data.scores import numeric_column, tabulate, to_steps
from equate_lib.diagnostics.anchor_removal import require_one_data_set
from equate_lib.errors import EquatingError, InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import MethodLike, get_method
from equate_lib.notes import Note

_LEVEL = 0.05
_MOST_SUBGROUPS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Invariance:
    """How far the subgroups' conversions lie from everyone's, in raw points of the old form.

    Attributes:
        method: The method used throughout.
        remsd: The root expected mean square difference, over subgroups and group X's scores.
        standardised_remsd: The same in SDs of group Y's scores.
        noise: The REMSD that sampling alone would give (its root mean square over resamples).
        p_value: The share of resamples in which sampling alone gave at least `remsd`.
        dtm: The difference that matters: half a score step.
        x_frequencies: Group X's counts by score.
    """

    _by_score: pd.DataFrame
    _groups: pd.DataFrame
    _differences: pd.DataFrame
    method: str
    remsd: float
    standardised_remsd: float
    noise: float
    p_value: float
    dtm: float
    x_frequencies: Array
    notes: tuple[Note, ...] = ()

    @property
    def groups(self) -> pd.DataFrame:
        """One row a subgroup: its sizes, whether it was `used`, its differences and `noise`."""
        return self._groups.copy()

    @property
    def differences(self) -> pd.DataFrame:
        """Each subgroup's conversion minus everyone's, scores by subgroups."""
        return self._differences.copy()

    def to_frame(self) -> pd.DataFrame:
        """By score: `rmsd`, the `noise` of sampling, and its 95th percentile, `noise_limit`."""
        return self._by_score.copy()

    def __repr__(self) -> str:
        head = (
            f"Invariance of {self.method} over {self._groups.used.sum()} subgroups: REMSD "
            f"{self.remsd:.2f} points; sampling alone gives {self.noise:.2f} "
            f"(p = {self.p_value:.3f})"
        )
        return "\n".join([head, *map(str, self.notes)])


def subgroup_invariance(
    data: NeatData,
    x: pd.DataFrame,
    y: pd.DataFrame,
    *,
    method: MethodLike | None = None,
    min_size: int = 30,
    reps: int = 200,
    rng: Rng = None,
) -> Invariance:
    """Equate within each subgroup, and compare the results with the conversion for everyone.

    Subgroups are weighted by their sizes in group X. People in one that is too small, or in none,
    still count toward everyone's conversion.

    Args:
        x: Group X's examinees, with the columns `total`, `anchor` (if there is one) and `group`.
        y: Group Y's.
        method: A method that works from scores; by default chained linear, or linear without an
            anchor. It is refitted in every resample of every subgroup.
        min_size: The fewest examinees that a subgroup needs on each form.
        reps: Resamples, drawn within subgroups, that show what sampling alone would give.

    Returns:
        Each subgroup's difference from everyone's conversion, beside what sampling alone would
        give.

    Raises:
        InputError: If the frames are not the people in `data`, or fewer than two subgroups can be
            equated.

    >>> data = eq.datasets.kbneat()
    >>> x, y = (pd.read_csv(path) for path in eq.datasets.paths("kbneat"))
    >>> x["group"], y["group"] = x.index % 2, y.index % 2
    >>> subgroup_invariance(data, x, y, reps=20, rng=1).groups.n_x.tolist()
    [828, 827]
    """
    require_one_data_set(data, "Subgroup invariance")
    if data.design == "single_group":
        raise InputError("Subgroup invariance needs two groups, with an anchor or without.")
    min_size = require_count("min_size", min_size, minimum=2)
    reps = require_count("reps", reps, minimum=20)
    resample_rng, method_rng = generator(rng).spawn(2)
    chosen = get_method(method or ("chained_linear" if data.design == "neat" else "linear"))
    chosen = chosen.seeded(method_rng)
    everyone = replace(data.scores_only(), notes=(), rows=())
    overall = chosen(everyone).equated

    groups, parts = _subgroups(everyone, x, y, min_size)
    tables = {}
    for label, part in parts.items():
        try:
            tables[label] = chosen(part).equated
        except EquatingError:
            groups.loc[label, "used"] = False
    if len(tables) < 2:
        raise InputError(
            f"Invariance needs two subgroups that can be equated, each with at least {min_size} "
            f"examinees on both forms; {len(tables)} of the {len(groups)} qualify. Merge small "
            "subgroups, and check that both forms spell their labels alike."
        )
    gaps = np.stack(list(tables.values())) - overall
    chance = (
        _resampled_gaps(everyone, [parts[k] for k in tables], chosen, reps, resample_rng) - gaps
    )
    chance = chance[np.isfinite(chance).all(axis=(1, 2))]
    if len(chance) < reps / 2:
        raise InputError(
            f"{chosen.name} failed in most resamples of these subgroups. Raise min_size, or use a "
            "simpler method."
        )

    weights = (groups.n_x[groups.used] / groups.n_x[groups.used].sum()).to_numpy()
    shares = data.x_frequencies / data.x_frequencies.sum()
    squares, chance_squares = weights @ gaps**2, weights @ chance**2
    remsd = float(np.sqrt(squares @ shares))
    summary = {
        "mean_difference": gaps @ shares,
        "rms_difference": np.sqrt(gaps**2 @ shares),
        "noise": np.sqrt((chance**2).mean(axis=0) @ shares),
    }
    by_score = {
        "rmsd": np.sqrt(squares),
        "noise": np.sqrt(chance_squares.mean(axis=0)),
        "noise_limit": np.sqrt(np.quantile(chance_squares, 1 - _LEVEL, axis=0)),
    }
    scores = pd.Index(tidy_numbers(data.x_scores), name="score")
    result = Invariance(
        pd.DataFrame(by_score, index=scores),
        groups.join(pd.DataFrame(summary, index=list(tables))),
        pd.DataFrame(gaps.T, index=scores, columns=list(tables)),
        method=chosen.label,
        remsd=remsd,
        standardised_remsd=remsd / float(np.sqrt(data.moments[1].variance)),
        noise=float(np.sqrt(chance_squares.mean(axis=0) @ shares)),
        p_value=(1 + np.count_nonzero(chance_squares @ shares >= remsd**2)) / (1 + len(chance)),
        dtm=data.step / 2,
        x_frequencies=frozen(data.x_frequencies),
    )
    # Against its own noise, with a limit shared by all: a small subgroup barely moves the REMSD.
    own_noise = np.maximum(summary["noise"], 1e-12)
    limit = np.quantile((np.sqrt(chance**2 @ shares) / own_noise).max(axis=1), 1 - _LEVEL / 2)
    apart = summary["rms_difference"] > np.maximum(limit * own_noise, result.dtm)
    names = [label for label, far in zip(tables, apart, strict=True) if far]
    return replace(result, notes=_notes(result, data, names, min_size, reps - len(chance)))


def _subgroups(
    data: NeatData, x: Any, y: Any, min_size: int
) -> tuple[pd.DataFrame, dict[str, NeatData]]:
    """Every subgroup's sizes, and the data of those that are large enough."""
    forms = [_people(data, "X", x, data.x_counts), _people(data, "Y", y, data.y_counts)]
    sizes = {f"n_{k}": people.group.value_counts() for k, people in zip("xy", forms, strict=True)}
    groups = pd.DataFrame(sizes).drop(index="", errors="ignore").fillna(0).astype(int).sort_index()
    if len(groups) > _MOST_SUBGROUPS:
        raise InputError(
            f"The group column has {len(groups)} different values; the limit is {_MOST_SUBGROUPS}. "
            "Check that it holds subgroups and not identifiers."
        )
    groups = groups.assign(used=groups.min(axis=1) >= min_size).rename_axis("group")
    parts = {}
    for label in groups.index[groups.used]:
        own_x, own_y = (people[people.group == label] for people in forms)
        parts[label] = replace(
            data,
            x_counts=tabulate(own_x.total, own_x.anchor, data.x_counts.shape),
            y_counts=tabulate(own_y.total, own_y.anchor, data.y_counts.shape),
        )
    return groups, parts


def _people(data: NeatData, form: str, frame: Any, counts: Array) -> pd.DataFrame:
    """One form's examinees with scores in steps, which must be the people in the data."""
    names = ["total", "anchor"] if data.design == "neat" else ["total"]
    if not isinstance(frame, pd.DataFrame) or not {*names, "group"} <= set(frame.columns):
        raise InputError(f"Form {form} needs a frame with the columns {', '.join(names)}, group.")
    frame = frame.reset_index(drop=True)
    scores = pd.DataFrame({n: numeric_column(frame[n], f"Form {form}'s {n} score") for n in names})
    scores = scores.dropna()
    people = pd.DataFrame({"anchor": 0}, index=scores.index)
    for name, size in zip(names, counts.shape, strict=False):
        people[name] = to_steps(scores[name], f"Form {form}'s {name} score", size - 1, data.step)
    if not np.array_equal(tabulate(people.total, people.anchor, counts.shape), counts):
        raise InputError(
            f"Form {form}'s {len(people)} examinees do not have the scores of the {counts.sum():g} "
            "in the data. Give the same people, scored with the same anchor."
        )
    labels = frame["group"].dropna().astype(object)
    # A column with blanks holds its codes as floats; 1.0 there is the other form's 1.
    text = {v: f"{v:.15g}" if isinstance(v, float) else str(v).strip() for v in labels.unique()}
    return people.assign(group=labels.map(text)).fillna({"group": ""})


def _resampled_gaps(
    everyone: NeatData, parts: list[NeatData], method: Method, reps: int, rng: np.random.Generator
) -> Array:
    """Subgroups' conversions minus everyone's, (reps, G, K + 1), in resamples of each part."""
    x_rest = everyone.x_counts - sum(part.x_counts for part in parts)
    y_rest = everyone.y_counts - sum(part.y_counts for part in parts)
    rest_rng, *streams = rng.spawn(len(parts) + 1)
    samplers = [Resampler(p, s, responses=False) for p, s in zip(parts, streams, strict=True)]

    def gaps(drawn: list[NeatData], rows: slice) -> Array:
        size = rows.stop - rows.start
        x_counts = _redrawn(x_rest, size, rest_rng) + sum(batch.x_counts for batch in drawn)
        y_counts = _redrawn(y_rest, size, rest_rng) + sum(batch.y_counts for batch in drawn)
        overall = method(replace(everyone, x_counts=x_counts, y_counts=y_counts)).equated
        return np.stack([method(batch).equated - overall for batch in drawn], axis=1)

    def draw(size: int) -> list[NeatData]:
        return [sampler.draw(size) for sampler in samplers]

    size = max(1, CELLS_A_BATCH // (max(x_rest.size, y_rest.size) * len(parts)))
    return np.concatenate(in_batches(draw, gaps, reps, size, description="Subgroups"))


def _redrawn(counts: Array, reps: int, rng: np.random.Generator) -> Array:
    """Resamples of the people outside the subgroups, of whom a form may have none."""
    if not counts.any():
        return counts
    drawn = rng.multinomial(round(counts.sum()), counts.ravel() / counts.sum(), size=reps)
    return drawn.reshape(reps, *counts.shape)


def _notes(
    result: Invariance, data: NeatData, apart: list[str], min_size: int, failed: int
) -> tuple[Note, ...]:
    notes, groups = [], result.groups
    if apart or (result.remsd > result.dtm and result.p_value <= _LEVEL):
        worst = groups.rms_difference[apart or groups.index[groups.used]].idxmax()
        message = (
            f"The conversion depends on the subgroup: that of {worst} lies "
            f"{groups.rms_difference[worst]:.2f} points from everyone's, more than matters and "
            "more than sampling explains. Review the forms' content for that subgroup."
        )
        notes.append(Note("not_invariant", message, "warning"))
    elif result.noise > result.dtm:
        message = (
            f"Sampling alone moves these subgroups' conversions by {result.noise:.2f} points, more "
            "than the difference that matters. They are too small to show that invariance holds."
        )
        notes.append(Note("invariance_inconclusive", message))
    outside = (
        sum(float(g.n) for g in data.moments) - groups[groups.used][["n_x", "n_y"]].sum().sum()
    )
    if outside:
        message = (
            f"{outside:.0f} examinees count toward everyone's conversion only: they have no "
            f"subgroup, or one that has under {min_size} on a form or could not be equated."
        )
        notes.append(Note("subgroups_left_out", message))
    if failed:
        notes.append(Note("failed", f"{failed} resamples had no answer and were left out."))
    return tuple(notes)
