"""A frame of item parameters, column by column. No column of numbers is passed over."""

import re
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib._util.text import listed
from equate_lib._util.validators import is_number
from equate_lib.errors import InputError, Setting

LOGISTIC_D = 1.7
"""The logistic constant of every `a` in the library."""

MODELS = ("rasch", "1pl", "2pl", "3pl", "pcm", "gpcm", "graded")
GUESSING_COLUMNS = ("c", "g", "guess", "guessing", "gussng")
STANDARD_ERROR = re.compile(r"(se|s\.e\.?|std\.? ?err(or)?)([\W_].*)?|.+[\W_]se|se[abcdg]\d*", re.I)

_KNOWN = re.compile(r"item|model|weight|max|group_(mean|sd)|[abudD]|b[1-9]\d*|score\d+")
# Thresholds and their mean may each have been rounded to two decimals.
_ROUNDING = 0.011


def fields_of_frame(frame: pd.DataFrame, D: float | None) -> dict[str, Any]:
    """The fields of `ItemParameters`."""
    frame = _known_columns(frame)
    if "a" not in frame or not {"b", "b1"} & set(frame):
        raise InputError(f"Item parameters need the columns a and b; found {list(frame.columns)}.")
    names = tuple(frame.get("item", frame.index))
    a, b = _numbers(frame, "a") * (_constant(frame, D) / LOGISTIC_D), _numbers(frame, "b")
    thresholds = _series(frame, "b", 1)
    plain = np.isnan(thresholds).all(axis=1)
    thresholds[plain, 0] = b[plain]
    steps = np.count_nonzero(~np.isnan(thresholds), axis=1)
    mean = np.nansum(thresholds, axis=1) / np.where(steps, steps, np.nan)
    if (apart := abs(mean - b) > _ROUNDING).any():
        raise InputError(
            f"Item {names[apart.argmax()]}'s b is not the mean of its b1, b2 and so on. Give each "
            "threshold in full, not as a distance from b, and leave b blank."
        )
    c = _numbers(frame, "c", 0.0)
    return {
        "a": a,
        "b": mean,
        "c": np.where(steps > 1, np.nan_to_num(c), c),
        "names": names,
        "offsets": thresholds - mean[:, None],
        "graded": _graded(frame, names, steps),
        "group": _group(frame),
        **_scores(frame, thresholds),
    }


def numbered(stem: str, values: Array, first: int) -> dict[str, Array]:
    """The columns of `values` under names such as b1, b2."""
    return {f"{stem}{k}": column for k, column in enumerate(values.T, start=first)}


def _known_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its guessing column called c, refusing numbers that would be ignored."""
    names = ["c" if str(n).strip().lower() in GUESSING_COLUMNS else str(n) for n in frame]
    if twice := [given for given, n in zip(frame, names, strict=True) if names.count(n) > 1]:
        meaning = names[list(frame).index(twice[0])]
        raise InputError(f"The columns {twice} could each be {meaning}. Keep one of them.")
    frame = frame.set_axis(names, axis=1)
    for name in {"u", "d"} & set(names):
        if (abs(_numbers(frame, name) - 1) > 1e-6).any():
            raise InputError(
                f"The column {name} holds upper asymptotes below 1, which these models do not "
                "have. Calibrate without them or, if it holds something else, delete it."
            )
    unknown = [
        name
        for name in names
        if not (name == "c" or _KNOWN.fullmatch(name) or STANDARD_ERROR.fullmatch(name))
        if 2 * pd.to_numeric(frame[name], errors="coerce").count() > frame[name].count()
        # Row numbers, as pandas and R write them.
        if not (re.fullmatch(r"|Unnamed: 0|X|\.\.\.1|index", name) and "item" in frame)
    ]
    if unknown:
        raise InputError(
            f"The numbers under {listed(map(repr, unknown))} are not understood, and may change "
            "the items' curves. Rename each such column a, b, c, b1, b2, weight or item if it is "
            "one of those, and otherwise delete it."
        )
    return frame


def _constant(frame: pd.DataFrame, D: float | None) -> float:
    declared = {D} if D is not None else set()
    declared |= set(frame["D"]) if "D" in frame else set()
    declared = declared or {frame.attrs.get("D")}
    constant = declared.pop()
    if declared or not is_number(constant) or constant <= 0:
        raise InputError(
            "Declare one logistic constant for these parameters, usually ",
            Setting("D", "1.7"),
            " or ",
            Setting("D", "1"),
            ": the same a gives different probabilities under each.",
        )
    return float(constant)


def _numbers(frame: pd.DataFrame, name: str, absent: float = np.nan) -> Array:
    if name not in frame:
        return np.full(len(frame), absent)
    try:
        return frame[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"The item parameters under {name} must be numbers.") from None


def _series(frame: pd.DataFrame, stem: str, first: int) -> Array:
    """The columns such as b1, b2, ..., side by side; at least one."""
    found = (re.fullmatch(stem + r"(\d{1,3})", name) for name in frame)
    last = max((int(match[1]) for match in found if match), default=first)
    return np.column_stack([_numbers(frame, f"{stem}{k}") for k in range(first, last + 1)])


def _graded(frame: pd.DataFrame, names: tuple[Any, ...], steps: Array) -> Array:
    models = frame.get("model", pd.Series("", frame.index)).astype(str).str.strip().str.lower()
    graded = models.isin(["graded", "grm"]).to_numpy()
    if (unsaid := (steps > 1) & ~graded & ~models.isin(["pcm", "gpcm"]).to_numpy()).any():
        raise InputError(
            f"{listed(np.array(names)[unsaid])} have several thresholds, which give different "
            "curves under the partial-credit and graded models. Add a column named model, with "
            "gpcm or graded for each such item."
        )
    return graded


def _group(frame: pd.DataFrame) -> tuple[float, float] | None:
    if not {"group_mean", "group_sd"} & set(frame):
        return None
    mean, sd = (
        pd.Series(_numbers(frame, name, absent)).dropna().unique()
        for name, absent in (("group_mean", 0), ("group_sd", 1))
    )
    if max(mean.size, sd.size) > 1:
        raise InputError("group_mean and group_sd describe one group, so each has one value.")
    return float(mean.sum()), float(sd[0]) if sd.size else np.nan


def _scores(frame: pd.DataFrame, thresholds: Array) -> dict[str, Array]:
    counted = np.where(np.isnan(thresholds), np.nan, np.arange(1, thresholds.shape[1] + 1))
    scores = np.c_[np.zeros(len(frame)), counted]
    if any(name.startswith("score") and _KNOWN.fullmatch(name) for name in frame):
        scores = _series(frame, "score", 0)
    elif "max" in frame and "weight" not in frame:
        top = np.nanmax(scores, axis=1).clip(min=1)
        scores *= np.nan_to_num(_numbers(frame, "max") / top, nan=1)[:, None]
    weight = np.nan_to_num(_numbers(frame, "weight"), nan=1)
    top = _numbers(frame, "max")
    top = np.where(np.isnan(top), np.nan_to_num(scores).max(axis=1), top)
    return {"scores": scores * weight[:, None], "max": top * weight}
