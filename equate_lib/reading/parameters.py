"""Item parameters as a plain table, or as mirt, flexMIRT and BILOG-MG write them."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from equate_lib._util.text import listed
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import is_number, number
from equate_lib.reading.headings import role, same
from equate_lib.reading.margins import find_table
from equate_lib.reading.results import FileAccount
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.table import Table
from equate_lib.reading.text import Text

_SYNONYMS = {"discrimination": "a", "dscrmn": "a", "difficulty": "b", "dffclt": "b"}
_SYNONYMS |= {"threshold": "b", "guessing": "c", "gussng": "c", "asymptote": "c"}
_SYNONYMS |= {"logit.g.": "logit(g)", "logit.u.": "logit(u)", "logit-g": "logit(g)"}
_SYNONYMS |= {"logit_g": "logit(g)"}
_FLEXMIRT_ITEM = re.compile(r"1\s+\S+(\s+[0-9]+){4}(\s+-?[0-9]*\.[0-9eE+-]+){2,}\s*")
_PROGRAMS = {"mirt": "mirt", "flexmirt": "flexMIRT"}


def read_parameters(
    source: Any, *, D: float | None = None, sheet: str | None = None
) -> ItemParameters:
    """One form's item parameters, converted to a, b and c with D = 1.7.

    Args:
        source: A table with columns a, b and optionally c; the output of mirt's `coef` or
            `mod2values`; a flexMIRT -prm.txt file; or a BILOG-MG .PAR file.
        D: The logistic constant of the file's slopes. mirt's and flexMIRT's is known to be 1; any
            other file needs this, or a column named D.
        sheet: The sheet of a workbook, or the table in an R data file.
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
        text = source.text(None)
        if text and text.opening and _FLEXMIRT_ITEM.fullmatch(text.opening[0]):
            layout, (frame, account) = "flexmirt", _flexmirt(text)
        elif text and any(_bilog_fields(line) for line in text.opening):
            layout, (frame, account) = "bilog", _bilog(text)
        else:
            table = find_table(text.grid(None) if text else source.sheet(sheet))
            table.leave_out_placeholders()
            layout, frame = _tabular(table)
            left_out = {why: tuple(lines.tolist()) for why, lines in table.left_out.items()}
            account = table.format, len(table), left_out
        constant = _constant(layout, frame, D)
        if any("@" in name for name in frame["item"]):
            raise InputError("Its item names include an e-mail address. Check the file.")
        parameters = ItemParameters.from_frame(frame.drop(columns="D", errors="ignore"), D=constant)
    format, used, left_out = account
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
    stated |= {1.0} if layout in _PROGRAMS else set()
    if D is not None and stated - {D}:
        whose = (
            f"{_PROGRAMS[layout]}'s slopes have" if layout in _PROGRAMS else "its own column has"
        )
        raise InputError(
            f"D={D} was given, but {whose} D = {listed(sorted(stated))}. Leave out D=."
        )
    if D is None and len(stated) != 1:
        advice = "Give D=1.7 or D=1"
        if layout == "bilog":
            advice = "Give D=1 if BILOG-MG was run with the LOGISTIC option, and D=1.7 if not"
        raise InputError(
            f"It does not declare one logistic constant, and the same slope means different "
            f"probabilities under each. {advice}."
        )
    return stated.pop() if D is None else D


def _tabular(table: Table) -> tuple[str, pd.DataFrame]:
    # Case matters for one name only: d is mirt's intercept, and D the logistic constant.
    names = ["D" if name == "D" else _SYNONYMS.get(same(name), same(name)) for name in table.names]
    names = [name.removeprefix("items.") for name in names]
    if {"item", "name", "value"} <= set(names):
        wide = _from_mod2values(table, names)
    else:
        known = r"a[0-9]*|[bcgu]|[dD][0-9]*|b[0-9]+|slope|intercept|logit\([gu]\)"
        used = [j for j, name in enumerate(names) if re.fullmatch(known, name)]
        if len({names[j] for j in used}) < len(used):
            raise InputError(
                f"A parameter has two columns among {table.labels()}. Keep one form's."
            )
        wide = pd.DataFrame({names[j]: table.numbers(j) for j in used}, index=range(len(table)))
        labels = [j for j, name in enumerate(names) if role(name) in ("item", "id", "name")]
        labels += [
            j
            for j in table.free()[:1]
            if j not in used and (not names[j] or not table.columns[j].mostly(is_number))
        ]
        wide["item"] = table.columns[labels[0]].text if labels else [str(n + 1) for n in wide.index]
    if "a1" in wide and "D" in wide and "d" not in wide:
        wide = wide.rename(columns={"D": "d"})
    return _converted(wide, table)


def _from_mod2values(table: Table, names: list[str]) -> pd.DataFrame:
    item, name = (table.columns[names.index(column)].text for column in ("item", "name"))
    long = pd.DataFrame({"item": item, "name": name, "value": table.numbers(names.index("value"))})
    long = long[long["item"] != "GROUP"]
    if long.duplicated(["item", "name"]).any():
        raise InputError("It holds several groups. Save one group's rows for each form.")
    wide = long.pivot(index="item", columns="name", values="value")
    return wide.loc[long["item"].unique()].reset_index(drop=True).assign(item=long["item"].unique())


def _converted(wide: pd.DataFrame, table: Table) -> tuple[str, pd.DataFrame]:
    has = set(wide.columns)
    upper = wide["u"] if "u" in has else expit(wide["logit(u)"]) if "logit(u)" in has else 1
    extra = [name for name in has if re.fullmatch(r"a[2-9]|[bd][0-9]+", name) and wide[name].any()]
    if extra or np.any(np.abs(upper - 1) > 1e-6):
        raise InputError(
            "It has several dimensions, items of several points or an upper asymptote. Only the "
            "Rasch, 2PL and 3PL models can be used."
        )
    lower = [name for name in ("c", "g", "logit(g)") if name in has]
    c = wide[lower[0]].fillna(0) if lower else 0.0
    if lower == ["logit(g)"]:
        c = expit(wide["logit(g)"].fillna(-np.inf))
    frame = wide.filter(["item", "D"]).assign(c=c)
    if {"a1", "d"} <= has and "c" not in has and len(lower) < 2:
        return "mirt", frame.assign(a=wide["a1"], b=-wide["d"] / wide["a1"])
    if "b" in has and has & {"a", "slope"} and len(lower) < 2:
        layout = "mirt" if {"g", "u"} <= has and "D" not in has else "plain"
        return layout, frame.assign(a=wide["a" if "a" in has else "slope"], b=wide["b"])
    raise InputError(
        f"Its columns ({table.labels()}) are in no known layout, and programs differ over the sign "
        "of an intercept and the meaning of c. Name them a, b and c for discrimination, difficulty "
        "and guessing (a = 1 for the Rasch model), or a1, d and g as mirt does."
    )


Account = tuple[str, int, dict[str, tuple[int, ...]]]


def _account(rows: list[Any], left_out: dict[str, list[int]]) -> tuple[pd.DataFrame, Account]:
    frame = pd.DataFrame(rows, columns=["item", "a", "b", "c"])
    return frame, ("text", len(rows), {why: tuple(lines) for why, lines in left_out.items()})


def _flexmirt(text: Text) -> tuple[pd.DataFrame, Account]:
    """Each line: 1 for an item, label, group, factors, model, categories, then the parameters."""
    rows, groups = [], set()
    left_out: dict[str, list[int]] = {}
    for n, line in enumerate(text.lines(), start=1):
        cells = line.split()
        if not cells or cells[0] == "0":
            left_out.setdefault("not an item" if cells else "empty", []).append(n)
            continue
        values = np.array([number(cell) for cell in cells[6:]], dtype=float)
        model = (cells[0], *cells[3:6], len(values))
        if model == ("1", "1", "1", "2", 3):
            logit, intercept, slope = values
        elif model == ("1", "1", "2", "2", 2):
            logit, (intercept, slope) = -np.inf, values
        else:
            raise InputError(
                f"Line {n} is not a one-factor item scored 0 or 1 under flexMIRT's ThreePL or "
                "Graded(2) model. Only those can be used."
            )
        groups.add(cells[2])
        rows.append((cells[1], slope, -intercept / slope, expit(logit)))
    if len(groups) > 1:
        raise InputError("It holds several groups. Save one group's lines for each form.")
    return _account(rows, left_out)


def _bilog_fields(line: str) -> list[float] | None:
    """After two names of 8 characters come fields of 10: each estimate, then its error."""
    fields = [line[k : k + 10] for k in range(16, 116, 10)]
    if all(re.fullmatch(r" *-?[0-9]*\.[0-9]+", field) and len(field) == 10 for field in fields):
        return [float(field) for field in fields]
    return None


def _bilog(text: Text) -> tuple[pd.DataFrame, Account]:
    rows: list[Any] = []
    left_out: dict[str, list[int]] = {}
    subtests = set()
    for n, line in enumerate(text.lines(), start=1):
        fields = _bilog_fields(line)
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
    return _account(rows, left_out)
