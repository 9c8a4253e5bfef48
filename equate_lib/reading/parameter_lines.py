"""The parameter files of flexMIRT and BILOG-MG, which are lines without headings."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.reading.cells import number

Parsed: TypeAlias = tuple[pd.DataFrame, dict[str, list[int]]]
"""The items, in the columns of `ItemParameters.from_frame`, and the other lines by reason."""


def step_columns(slope: float, intercepts: Array, model: str) -> dict[str, Any]:
    """An item's a and thresholds, from its steps' logits slope * theta + intercept."""
    names = ["b"] if len(intercepts) == 1 else [f"b{k + 1}" for k in range(len(intercepts))]
    return {"a": slope, "model": model} | dict(zip(names, -intercepts / slope, strict=True))


def _cells(line: str) -> list[str]:
    """flexMIRT writes tabs; a spreadsheet that saves the file again may not."""
    separator = "[\t;]" if re.search("[\t;]", line) else r"[,\s]+"
    return [cell for given in re.split(separator, line) if (cell := given.strip('" \r\n\x1a'))]


def is_flexmirt(line: str) -> bool:
    cells = _cells(line)
    counts = len(cells) > 7 and cells[0] == "1" and all(map(str.isdigit, cells[2:6]))
    return counts and all(number(cell) is not None for cell in cells[6:])


def flexmirt(lines: Iterable[str]) -> Parsed:
    """Each line: 1 for an item, label, group, factors, model, categories, then the parameters."""
    rows, groups, ability = [], set(), {}
    left_out: dict[str, list[int]] = {}
    for n, line in enumerate(lines, start=1):
        cells = _cells(line)
        values = np.array([number(cell) for cell in cells[2:]], dtype=float)
        if not cells or cells[0] == "0":
            left_out.setdefault("not an item" if cells else "empty", []).append(n)
            # A group's line has its mean and variance, after the grid if it has a histogram.
            if len(values) > 4:
                mean, variance = np.r_[values, np.nan, np.nan][5 if values[2] else 3 :][:2]
                ability = {"group_mean": mean, "group_sd": np.sqrt(variance)}
            continue
        one_factor = is_flexmirt(line) and values[1] == 1
        item = _flexmirt_item(int(values[2]), int(values[3]) - 1, values[4:]) if one_factor else {}
        if not item:
            raise InputError(
                f"Line {n} is not a one-factor item under flexMIRT's ThreePL, Graded or GPC model. "
                "Only those can be used."
            )
        groups.add(cells[2])
        rows.append({"item": cells[1], "c": 0.0} | item)
    if len(groups) > 1:
        raise InputError("It holds several groups. Save one group's lines for each form.")
    return pd.DataFrame(rows).assign(**ability), left_out


def _flexmirt_item(model: int, steps: int, values: Array) -> dict[str, Any]:
    if (model, steps, len(values)) == (1, 1, 3):
        return step_columns(values[2], values[1:2], "3pl") | {"c": expit(values[0])}
    if (model, len(values)) == (2, steps + 1):
        return step_columns(values[-1], values[:-1], "graded")
    # The nominal model is the GPC one if its scoring contrasts are 1, 0, 0, ... The intercepts are
    # then a line plus a sine series. Before each set of contrasts, 0 marks that basis.
    if (model, len(values)) == (3, 2 * steps + 3):
        scoring, slope, basis, contrasts = np.split(values, [steps + 1, steps + 2, steps + 3])
        if np.array_equal(scoring, np.arange(steps + 1) == 1) and not basis[0]:
            k = np.arange(steps + 1)
            series = np.c_[k, np.sin(np.pi * np.outer(k, range(1, steps)) / steps)]
            return step_columns(slope[0], np.diff(series @ contrasts), "gpcm")
    return {}


def bilog_fields(line: str) -> list[float] | None:
    """After two names of 8 characters come fields of 10: each estimate, then its error."""
    fields = [line[k : k + 10] for k in range(16, 116, 10)]
    if all(re.fullmatch(r" *-?[0-9]*\.[0-9]+", field) and len(field) == 10 for field in fields):
        return [float(field) for field in fields]
    return None


def bilog(lines: Iterable[str]) -> Parsed:
    rows: list[Any] = []
    left_out: dict[str, list[int]] = {}
    subtests = set()
    for n, line in enumerate(lines, start=1):
        fields = bilog_fields(line)
        if fields is None and (not line.strip("\x1a \t\r\n") or (not rows and len(line) < 116)):
            left_out.setdefault("title" if line.strip() else "empty", []).append(n)
            continue
        intercept, slope, threshold, _, asymptote = fields[::2] if fields else [np.nan] * 5
        if not abs(intercept + slope * threshold) <= 0.01 * (1 + abs(intercept)):
            raise InputError(
                f"Line {n} is not an item of a BILOG-MG parameter file, whose intercept is minus "
                "its slope times its threshold. Save the parameters as columns a, b and c."
            )
        subtests.add(line[8:16])
        rows.append((line[:8].strip(), slope, threshold, asymptote))
    if len(subtests) > 1:
        raise InputError("It holds several subtests. Save one subtest's lines for each form.")
    return pd.DataFrame(rows, columns=["item", "a", "b", "c"]), left_out
