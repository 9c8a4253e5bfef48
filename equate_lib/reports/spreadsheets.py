"""Tables as CSV and Excel files, in which text can never act as a formula."""

import re
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.text import printable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_WIDEST_COLUMN = 120


def csv_text(frame: pd.DataFrame) -> str:
    """CSV with unrounded numbers. An apostrophe goes before text that looks like a formula.

    >>> print(csv_text(pd.DataFrame({"id": ["=1+1", "007"], "score": [-0.5, 2.0]})), end="")
    id,score
    '=1+1,-0.5
    007,2.0
    """
    inert = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        inert[name] = frame[name].astype(object).map(_inert)
    return inert.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def csv_file(frame: pd.DataFrame) -> bytes:
    """The file's bytes. Excel reads letters beyond ASCII rightly only after a byte-order mark."""
    text = csv_text(frame)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else text


def workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """An Excel file with one sheet a table, each printed on the width of one page."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    indented, bold = Alignment(horizontal="left", indent=1), Font("Calibri", 11, bold=True)

    def cell(sheet: Any, value: Any) -> Any:
        if isinstance(value, str):
            shown = WriteOnlyCell(sheet, printable(value))
            shown.data_type, shown.alignment = "s", indented
            return shown
        if pd.isna(value) or value in (np.inf, -np.inf):
            return None
        if isinstance(value, float) and value != round(value, 4):
            value = WriteOnlyCell(sheet, value)
            value.number_format = "0.0000"
        return value

    book = Workbook(write_only=True)
    for name, frame in tables.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes, sheet.print_title_rows = "A2", "1:1"
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        headings = [cell(sheet, str(heading)) for heading in frame.columns]
        for i, (heading, (_, column)) in enumerate(zip(headings, frame.items(), strict=True), 1):
            texts = [value for value in (heading.value, *column) if isinstance(value, str)]
            letters = min(max(8, *map(len, texts)), _WIDEST_COLUMN)
            sheet.column_dimensions[get_column_letter(i)].width = 1.1 * letters + 4
            heading.font = bold
            if column.dtype.kind in "iuf":
                heading.alignment = Alignment(horizontal="right")
        sheet.append(headings)
        for row in frame.itertuples(index=False):
            sheet.append([cell(sheet, value) for value in row])
    content = BytesIO()
    book.save(content)
    return content.getvalue()
