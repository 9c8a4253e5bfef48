"""From a file to rows of cells. Each format is the work of a library, and is told by content."""

import csv
import hashlib
import importlib
import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import pandas as pd

from equate_lib.errors import InputError, Setting
from equate_lib.reading import formats
from equate_lib.reading.cells import cell_text, is_number

MAX_BYTES = 1_000_000_000
_LONGEST_LINE = 5_000_000

_PACKED = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_FORMATS = {
    rb"PK\x03\x04": formats.xlsx,
    rb"\xd0\xcf\x11\xe0": formats.xls,
    rb"\$FL[23]": formats.spss,
    rb"RD[XAB][23]\r?\n|X\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n[0-9]{6}\r?\n": formats.r_data,
}
# A wrong choice among one-byte encodings can change a name, but never a number.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Start any refusal with the name of the file that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: ", *error.args, form=error.form) from None


@dataclass(frozen=True, eq=False)
class Source:
    """A file's unpacked bytes, or a data frame."""

    name: str
    sha256: str
    content: bytes | pd.DataFrame
    declared_encoding: str | None = None

    @classmethod
    def open(cls, source: Any, role: str, encoding: str | None = None) -> Self:
        if isinstance(source, pd.DataFrame):
            return cls(f"the {role} frame", "", source)
        if not isinstance(source, str | os.PathLike):
            raise InputError(
                f"The {role} file must be a path or a data frame, not {type(source).__name__}."
            )
        path = Path(source)
        try:
            with naming(path.name), path.expanduser().open("rb") as file:
                _check_bytes(os.fstat(file.fileno()).st_size)
                content = _within_limit(file)
                checksum = hashlib.sha256(content).hexdigest()
                return cls(path.name, checksum, _unpacked(content), encoding)
        except InputError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or "that is not a usable path"
            raise InputError(f"Cannot read {path}: {cause}. Check the name and folder.") from None

    @cached_property
    def sheets(self) -> formats.Sheets | None:
        """Its tables by name, unless it is text."""
        if isinstance(frame := self.content, pd.DataFrame):
            return {"": formats.Sheet("data frame", lambda: frame)}
        readers = (read for mark, read in _FORMATS.items() if re.match(mark, self.content))
        return next((read(self.content) for read in readers), None)

    @cached_property
    def encoding(self) -> str:
        import chardet

        size = len(self.content) + 1
        found = self.declared_encoding or chardet.detect(
            self.content, include_encodings=_ENCODINGS, max_bytes=size
        ).get("encoding")
        if not found or re.match(
            rb'\s*(<[?!a-zA-Z][^>]*>|[\[{]\s*["{\[]|%PDF|{\\rtf)', self.content
        ):
            raise InputError(
                "It is not a table as text, nor a workbook, SPSS or R data file. Save it as CSV or "
                ".xlsx."
            )
        return found

    def lines(self) -> Iterator[str]:
        """A text file's lines, with their ends."""
        try:
            errors = "strict" if self.declared_encoding else "replace"
            stream = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, errors, newline="")
            yield from iter(partial(stream.readline, _LONGEST_LINE), "")
        except (LookupError, UnicodeError):
            given = Setting("encoding", self.encoding)
            raise InputError(given, " is not known, or is not this file's.") from None

    @cached_property
    def opening(self) -> list[str]:
        """The first lines that are not blank; none unless it is text."""
        lines = () if self.sheets is not None else islice(self.lines(), 1000)
        return [line.rstrip("\r\n")[:100_000] for line in lines if cell_text(line)][:300]

    @cached_property
    def separator(self) -> str:
        from clevercsv import Detector

        # Detection is slow, and a few thousand characters of rows outweigh any titles.
        sample = (
            "\n".join(line[:200] for line in self.opening[-30:]).replace('"', "").replace("\0", "")
        )
        dialect = Detector().detect(sample, delimiters=list("\t;|,"))
        return (dialect and dialect.delimiter) or " "

    def rows(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        """A text file's rows, each with the line on which it starts."""
        lines = self.lines()
        if separator == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        start = 1
        try:
            for row in reader:
                if (end := reader.line_num) > start and _swallowed_rows(row, separator):
                    raise csv.Error
                yield start, row
                start = end + 1
            if start > 1 and row and row[-1].endswith(("\n", "\r")):
                start -= sum(cell.count("\n") for cell in row)
                raise csv.Error
        except csv.Error:
            raise InputError(
                f"A quotation mark on line {start} is not closed, or a cell there is enormous, so "
                "the rows after it cannot be told apart. Correct that line."
            ) from None


def _swallowed_rows(row: list[str], separator: str) -> bool:
    """Whether a cell of several lines holds rows caught between two stray quotes."""
    return any(
        len(cell.splitlines()) > 1
        and cell.count(separator) >= max(len(row) - 1, 2)
        and sum(map(is_number, re.split(f"[\r\n{re.escape(separator)}]", cell))) >= len(row) / 2
        for cell in row
    )


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"It holds more than {MAX_BYTES / 1e6:,g} MB once unpacked, which is the limit. "
            "Export only the rows and columns needed."
        )


def _within_limit(file: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while piece := file.read(1 << 22):
        content.write(piece)
        _check_bytes(content.tell())
    return content.getvalue()


def _unpacked(content: bytes, depth: int = 0) -> bytes:
    """The bytes inside any packing. A workbook is a zip archive too, and stays as it is."""
    packing = next((name for mark, name in _PACKED.items() if re.match(mark, content)), None)
    if not packing and not content.startswith(b"PK\x03\x04"):
        return content
    if depth > 1:
        raise InputError("It is packed several times over. Unpack it first.")
    with formats.foreign("a compressed file or workbook"):
        if packing:
            with importlib.import_module(packing).open(io.BytesIO(content)) as file:
                return _unpacked(_within_limit(file), depth + 1)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()))
            names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|\.DS_Store", n)]
            if "[Content_Types].xml" in names:
                return content
            if "mimetype" in names:
                raise InputError("It is an OpenDocument file. Save it as .xlsx or CSV.")
            if len(names) != 1:
                raise InputError(f"It is an archive of {len(names)} files. Unpack the one needed.")
            with archive.open(names[0]) as file:
                return _unpacked(_within_limit(file), depth + 1)
