"""Item parameters as a plain table, or as mirt, ltm, irtQ, flexMIRT and BILOG-MG write them."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from equate_lib._util.text import listed
from equate_lib.data.parameter_frames import GUESSING_COLUMNS, STANDARD_ERROR
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note
from equate_lib.reading.cells import is_number, same
from equate_lib.reading.parameter_lines import (
    bilog,
    bilog_fields,
    flexmirt,
    is_flexmirt,
    step_columns,
)
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.table import Table, read_table

_SYNONYMS = {
    r"discrimination|dscrmn|slope": "a",
    r"difficulty|dffclt|threshold": "b",
    r"asymptote|" + "|".join(name for name in GUESSING_COLUMNS if name != "g"): "c",
    r"logit[-_.(]([gu])[.)]?": r"logit(\1)",
    r"(?:b[_.]|catgr\.|extrmt)(\d+)": r"b\1",
    r"item[ _.]?(?:id|name|label|no|number)|question": "item",
}
_PARAMETER = re.compile(
    r"[abcdguD]|[abd]\d+|(ak|score|par\.)\d+|logit\([gu]\)|weight|max|cats|group_(mean|sd)"
)
# ltm tells the model only by the headings of its thresholds.
_LTM_MODELS = {"catgr.1": "gpcm", "extrmt1": "graded"}
_MIRT_CLASSES = ("dich", "graded", "gpcm")
_PROGRAMS = {"mirt": "mirt", "flexmirt": "flexMIRT"}


def read_parameters(
    source: Any, *, D: float | None = None, sheet: str | None = None
) -> ItemParameters:
    """One form's item parameters, converted to a, b, c and thresholds with D = 1.7.

    Args:
        source: A table with the columns of `ItemParameters.from_frame`; the output of mirt's `coef`
            or `mod2values`, or of ltm or irtQ; a flexMIRT -prm.txt file; or a BILOG-MG .PAR file.
        D: The logistic constant of the file's slopes. mirt's and flexMIRT's is known to be 1; any
            other file needs this, or a column named D.
        sheet: The sheet of a workbook, or the table in an R data file.

    Returns:
        The parameters, with their group's mean and SD if the file states them.

    Raises:
        InputError: If D is not declared, a column of numbers is not understood, or an item follows
            a model that the library does not have.

    >>> from_mirt = pd.DataFrame({"item": ["essay"], "a1": [1.7], "d1": [1.7], "d2": [-3.4]})
    >>> read_parameters(from_mirt).thresholds.tolist()
    [[-1.0, 2.0]]
    """
    return open_parameters(source, "item", D, sheet)[0]


def open_parameters(
    given: Any, side: str, D: float | None, sheet: str | None = None
) -> tuple[ItemParameters, FileAccount, Note]:
    """The parameters, the account of their file, and a note of how they were understood."""
    source = Source.open(given, f"{side} parameters")
    if D is None and isinstance(given, pd.DataFrame):
        D = given.attrs.get("D")
    with naming(source.name), np.errstate(all="ignore"):
        format, opening = "text", source.opening
        if opening and is_flexmirt(opening[0]):
            layout, (frame, others) = "flexmirt", flexmirt(source.lines())
        elif any(map(bilog_fields, opening)):
            layout, (frame, others) = "bilog", bilog(source.lines())
        else:
            table = read_table(source, sheet)
            table.leave_out_placeholders()
            format, (layout, frame) = table.format, _tabular(table)
            others = {why: lines.tolist() for why, lines in table.left_out.items()}
        constant = _constant(layout, frame, D)
        if any("@" in name for name in frame["item"]):
            raise InputError("Its item names include an e-mail address. Check the file.")
        parameters = ItemParameters.from_frame(frame.drop(columns="D", errors="ignore"), D=constant)
    used, left_out = len(frame), {why: tuple(lines) for why, lines in others.items()}
    file = FileAccount(
        f"{side} parameters", source.name, source.sha256, format, layout, used, left_out
    )
    message = (
        f"{source.name}: the parameters of {len(parameters)} items were read in the {layout} "
        f"layout, with D = {constant:g}."
    )
    return parameters, file, Note("parameters_read", message)


def _constant(layout: str, frame: pd.DataFrame, D: float | None) -> float:
    stated = set(frame["D"].dropna()) if "D" in frame else set()
    if stated - {1, 1.7, 1.701, 1.702}:
        raise InputError("Its column D is no logistic constant. Delete it, or make it 1 or 1.7.")
    stated |= {1.0} if layout in _PROGRAMS else set()
    if D is not None and stated - {D}:
        whose = (
            f"{_PROGRAMS[layout]}'s slopes have" if layout in _PROGRAMS else "its own column has"
        )
        cause = f" was given, but {whose} D = {listed(sorted(stated))}. Leave it out."
        raise InputError(Setting("D", f"{D}"), cause)
    if D is None and len(stated) != 1:
        bilog = layout == "bilog"
        raise InputError(
            "It does not declare one logistic constant, and the same slope means different "
            "probabilities under each. Give ",
            *(Setting("D", "1.7"), " or", ", if BILOG-MG was run with LOGISTIC," * bilog, " "),
            *(Setting("D", "1"), "."),
        )
    return stated.pop() if D is None else D


def _tabular(table: Table) -> tuple[str, pd.DataFrame]:
    names = [_canonical(name) for name in table.names]
    long = {"item", "name", "value"} <= set(names)
    wide = _from_mod2values(table, names) if long else _wide(table, names)
    if "a1" in wide and "D" in wide and "d" not in wide:
        wide = wide.rename(columns={"D": "d"})
    if {"par.1", "cats", "model"} <= set(wide):
        wide = _from_irtq(wide)
    has, lower = set(wide), [name for name in ("c", "g", "logit(g)") if name in wide]
    upper = expit(wide.pop("logit(u)")) if "logit(u)" in has else wide.get("u", 1)
    if wide.filter(regex=r"^a([2-9]|\d\d)$").any(axis=None) or np.any(np.abs(upper - 1) > 1e-6):
        raise InputError(
            "It has several dimensions or an upper asymptote, which these models do not have. "
            "Calibrate without them."
        )
    c = expit(wide.pop("logit(g)")) if lower == ["logit(g)"] else wide.filter(lower).sum(axis=1)
    wide = wide.drop(columns=["c", "g", "u"], errors="ignore").assign(c=c.fillna(0))
    slopes = "a1" in has and has & {"d", "d1"} and not has & {"a", "b", "b1", "c"}
    if len(lower) < 2 and slopes:
        layout, frame = "mirt", _from_slopes(wide)
    elif len(lower) < 2 and "a" in has and has & {"b", "b1"}:
        layout, frame = "mirt" if {"g", "u"} <= has and "D" not in has else "plain", wide
    else:
        raise InputError(
            f"Its columns ({table.labels()}) are in no known layout, and programs differ over the "
            "sign of an intercept and the meaning of c. Name them a, b and c for discrimination, "
            "difficulty and guessing (a = 1 for the Rasch model), or a1, d and g as mirt does."
        )
    # mirt's Rasch model estimates the group's variance, which a table of items leaves out.
    if layout == "mirt" and len(frame) > 2 and (frame["a"] == 1).all() and "group_sd" not in frame:
        frame = frame.assign(group_sd=np.nan)
    return layout, frame


def _canonical(heading: str) -> str:
    # Case matters for one name only: d is mirt's intercept, and D the logistic constant.
    name = "D" if heading.strip() == "D" else same(heading).removeprefix("items.")
    matches = ((re.fullmatch(pattern, name), ours) for pattern, ours in _SYNONYMS.items())
    return next((match.expand(ours) for match, ours in matches if match), name)


def _wide(table: Table, names: list[str]) -> pd.DataFrame:
    """One row an item. Numbers that are not understood keep their heading, to be asked about."""
    used = [j for j, name in enumerate(names) if _PARAMETER.fullmatch(name) or name == "model"]
    if len({names[j] for j in used}) < len(used) or names.count("item") > 1:
        raise InputError(f"A parameter has two columns among {table.labels()}. Keep one form's.")
    labels = [j for wanted in ("item", "id", "name") for j, n in enumerate(names) if n == wanted]
    if 0 not in used and (not names[0] or not table.columns[0].mostly(is_number)):
        labels.append(0)
    columns: dict[str, Any] = {}
    for j, (name, cells) in enumerate(zip(names, table.columns, strict=True)):
        if j in used:
            columns[name] = cells.text if name == "model" else table.numbers(j)
        elif j not in labels and not STANDARD_ERROR.fullmatch(name) and cells.mostly(is_number):
            columns[table.label(j)] = cells.numbers()
    for heading in map(same, table.names):
        columns |= {"model": _LTM_MODELS[heading]} if heading in _LTM_MODELS else {}
    counted = [str(n + 1) for n in range(len(table))]
    return pd.DataFrame(columns | {"item": table.columns[labels[0]].text if labels else counted})


def _from_mod2values(table: Table, names: list[str]) -> pd.DataFrame:
    texts = {n: table.columns[names.index(n)].text for n in ("item", "name", "class") if n in names}
    long = pd.DataFrame(texts | {"value": table.numbers(names.index("value"))})
    if long.duplicated(["item", "name"]).any():
        raise InputError("It holds several groups. Save one group's rows for each form.")
    group, long = long[long["item"] == "GROUP"], long[long["item"] != "GROUP"]
    if others := sorted(set(long.get("class", ())) - set(_MIRT_CLASSES)):
        raise InputError(
            f"It has {listed(others)} items. Only {listed(_MIRT_CLASSES)} can be used."
        )
    wide = long.pivot(index="item", columns="name", values="value").loc[long["item"].unique()]
    stated = dict(zip(group["name"], group["value"], strict=True))
    if "COV_11" in stated:
        wide = wide.assign(group_mean=stated.get("MEAN_1", 0), group_sd=np.sqrt(stated["COV_11"]))
    return wide.reset_index()


def _from_slopes(wide: pd.DataFrame) -> pd.DataFrame:
    """mirt's intercepts: d; a graded item's d1, d2, ...; or each category's d0, d1, ... in GPCM."""
    rows = []
    for row in wide.to_dict("records"):
        d, scoring = (
            np.array([row.get(f"{stem}{k}", np.nan) for k in range(len(row))])
            for stem in ("d", "ak")
        )
        known = np.flatnonzero(~np.isnan(d))
        if (abs(scoring - np.arange(scoring.size)) > 0).any() or (np.diff(known) > 1).any():
            raise InputError(
                f"{row['item']} has a gap among its intercepts, or scoring weights (ak) other than "
                "0, 1, 2 and so on. Only partial-credit and graded items can be used."
            )
        if not known.size:
            rows.append(step_columns(row["a1"], np.array([row.get("d", np.nan)]), ""))
        elif known[0] == 0 or same(str(row.get("model"))) in ("gpcm", "pcm"):
            rows.append(step_columns(row["a1"], np.diff(np.nan_to_num(d[: known[-1] + 1])), "gpcm"))
        else:
            rows.append(step_columns(row["a1"], d[known], "graded"))
    rest = wide.drop(columns=wide.filter(regex=r"^(a\d+|ak\d+|d\d*|model)$").columns)
    return pd.concat([rest, pd.DataFrame(rows)], axis=1)


def _from_irtq(wide: pd.DataFrame) -> pd.DataFrame:
    """irtQ's par.1, par.2, ... are a, b and c, or a and the thresholds."""
    two, values = wide["cats"] == 2, wide.filter(regex=r"^par\.")
    columns = {
        f"b{int(name[4:]) - 1}": values[name].mask(two) for name in values if name != "par.1"
    }
    columns |= {"a": values["par.1"], "b": values["par.2"].where(two)}
    columns["c"] = values.get("par.3", 0 * two).where(two)
    return wide.drop(columns=["cats", *values]).assign(**columns)
