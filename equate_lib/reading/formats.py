"""Workbooks, SPSS and R data files, each through its own library."""

import importlib
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equate_lib.errors import InputError
from equate_lib.reading.cells import ABSENT, cell_text, same

UNCALCULATED = "#FORMULA"
"""Stands for a formula whose value the workbook does not store."""


@dataclass(frozen=True)
class Sheet:
    """One table of a file. `read` gives a data frame, or rows of cells."""

    format: str
    read: Callable[[], Any]
    hidden: bool = False


Sheets: TypeAlias = dict[str, Sheet]


def _library(name: str, kind: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {kind} needs the package {name}. Install it with "
            "pip install 'equate-lib[files]', or save the data as CSV."
        ) from None


@contextmanager
def foreign(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into our error, quoting none of the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception:
        raise InputError(
            f"It cannot be opened as {kind}: it is damaged, protected by a password or of another "
            "kind. Save it again, as CSV if you can."
        ) from None


@foreign("an Excel workbook")
def xlsx(content: bytes) -> Sheets:
    # Faster libraries give #N/A, and formulas without a value, as empty cells, which would score 0.
    import openpyxl

    @cache
    def book(values: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)

    def cells(name: str, values: bool) -> Iterator[tuple[int, Any]]:
        # Some programs record a size that would cut rows off.
        book(values)[name].reset_dimensions()
        yield from enumerate(book(values)[name].iter_rows())

    def rows(name: str) -> Iterator[list[Any]]:
        stored = cells(name, values=True)
        for i, row in cells(name, values=False):
            found = [cell.value for cell in row]
            if formulas := [j for j, cell in enumerate(row) if cell.data_type == "f"]:
                results = next(results for k, results in stored if k == i)
                for j in formulas:
                    lost = results[j].value is None and results[j].data_type == "n"
                    found[j] = UNCALCULATED if lost else results[j].value
            yield found

    return {
        sheet.title: Sheet("Excel workbook", partial(rows, sheet.title), hidden)
        for sheet in book(False).worksheets
        for hidden in [sheet.sheet_state != "visible"]
    }


@foreign("an Excel workbook")
def xls(content: bytes) -> Sheets:
    xlrd = _library("xlrd", "an .xls workbook")

    def rows(sheet: Any) -> Iterator[list[Any]]:
        # The library gives an error such as #DIV/0! as a small number, which could be a score.
        errors = xlrd.error_text_from_code
        for row in sheet.get_rows():
            yield [errors[c.value] if c.ctype == xlrd.XL_CELL_ERROR else c.value for c in row]

    sheets = xlrd.open_workbook(file_contents=content, logfile=io.StringIO()).sheets()
    return {s.name: Sheet("Excel workbook", partial(rows, s), bool(s.visibility)) for s in sheets}


@foreign("an SPSS file")
def spss(content: bytes) -> Sheets:
    """Declared missing values are blank. A label replaces its code where that is no score."""
    frame, about = _library("pyreadstat", "an SPSS file").read_sav(io.BytesIO(content))
    for name, labels in about.variable_value_labels.items():
        # Among many values without labels, the few that have one are codes.
        among_scores = len(set(frame[name].dropna()) - set(labels)) > 2 * len(labels)
        shown = {
            code: ABSENT if same(label) == ABSENT else f"{cell_text(code)} ({label})"
            for code, label in labels.items()
            if among_scores or same(label) == ABSENT
        }
        frame[name] = frame[name].astype(object).replace(shown)
    return {"": Sheet("SPSS file", lambda: frame)}


@foreign("an R data file")
def r_data(content: bytes) -> Sheets:
    """The data frames and matrices in an .rds or .RData file, those inside plain lists included.

    Objects are converted one by one, since the library drops columns whose names repeat, and
    fails on a whole file that also holds a fitted model.
    """
    rdata = _library("rdata", "an R data file")
    # The library lacks R's marker for an unbound value, which is as empty as an empty environment.
    kinds = rdata.parser.RObjectType
    kinds._value2member_map_.setdefault(252, kinds.EMPTYENV)
    parsed = rdata.parser.parse_data(content, extension=".rda" if content[:2] == b"RD" else ".rds")

    def value(part: Any) -> Any:
        return rdata.conversion.convert(replace(parsed, object=part))

    def tagged(pairs: Any) -> Iterator[tuple[str, Any]]:
        while pairs is not None and pairs.info.type == kinds.LIST:
            yield str(value((pairs.tag.referenced_object or pairs.tag).value)), pairs.value[0]
            pairs = pairs.value[1]

    def frame(part: Any, about: dict[str, Any]) -> pd.DataFrame:
        if "dim" in about:
            if isinstance(matrix := value(part), np.ndarray):
                return pd.DataFrame(matrix).rename(columns=lambda j: j + 1)
            return matrix.to_pandas().rename_axis(index=None, columns=None)
        found = pd.DataFrame(dict(enumerate(map(value, part.value))))
        if about["row.names"].info.type == kinds.STR:
            found.index = pd.Index(value(about["row.names"]), dtype=object)
        return found.set_axis(value(about["names"]).tolist(), axis=1)

    def tables(name: str, part: Any) -> Iterator[tuple[str, Sheet]]:
        about = dict(tagged(part.attributes))
        if "row.names" in about or ("dim" in about and len(value(about["dim"])) == 2):
            yield name, Sheet("R data file", partial(frame, part, about))
        elif part.info.type == kinds.VEC and "class" not in about:
            names = value(about["names"]) if "names" in about else [""] * len(part.value)
            for n, (own, inner) in enumerate(zip(names, part.value, strict=True), start=1):
                yield from tables(f"{name}${own or n}".removeprefix("$"), inner)

    objects = dict(tagged(parsed.object)) or {"": parsed.object}
    return {label: sheet for name, part in objects.items() for label, sheet in tables(name, part)}
