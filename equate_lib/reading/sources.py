"""Opening a file: its checksum, its packing, and its kind, which is told from its content."""

import hashlib
import importlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import pandas as pd

from equate_lib._util.text import listed, suggest
from equate_lib.errors import InputError
from equate_lib.reading import binary, grid
from equate_lib.reading.grid import Grid
from equate_lib.reading.text import Text

_PACKED = {rb"\x1f\x8b": "gzip", rb"BZh[1-9]1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_R_DATA = rb"RD[XAB][23]\r?\n|X\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n[0-9]{6}\r?\n"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Start any refusal with the name of the file that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Source:
    """A file's unpacked bytes, or a data frame."""

    name: str
    sha256: str
    content: bytes | pd.DataFrame

    @classmethod
    def open(cls, source: Any, role: str) -> Self:
        if isinstance(source, pd.DataFrame):
            return cls(f"the {role} frame", "", source)
        if not isinstance(source, str | os.PathLike):
            raise InputError(
                f"The {role} file must be a path or a data frame, not {type(source).__name__}."
            )
        path = Path(source)
        try:
            with naming(path.name), path.expanduser().open("rb") as file:
                grid.check_bytes(os.fstat(file.fileno()).st_size)
                content = _within_limit(file)
                return cls(path.name, hashlib.sha256(content).hexdigest(), _unpacked(content))
        except InputError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or "that is not a usable path"
            raise InputError(f"Cannot read {path}: {cause}. Check the name and folder.") from None

    def text(self, encoding: str | None) -> Text | None:
        """The file as text, unless it is of another known kind."""
        if isinstance(self.content, pd.DataFrame) or self._kind():
            return None
        return Text.decoded(self.content, encoding)

    @property
    def has_sheets(self) -> bool:
        return isinstance(self.content, bytes) and self._kind() in ("excel", "r")

    def _kind(self) -> str | None:
        marks = {rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel", rb"\$FL[23]": "spss", _R_DATA: "r"}
        return next((kind for mark, kind in marks.items() if re.match(mark, self.content)), None)

    def sheets(self, *, every: bool = False) -> binary.Sheets:
        """The tables of anything but a text file."""
        content = self.content
        if isinstance(content, pd.DataFrame):
            return {"": lambda: Grid.from_frame(content, "data frame")}
        if self._kind() == "excel":
            return binary.workbook_sheets(content, every=every)
        return binary.spss_sheets(content) if self._kind() == "spss" else binary.r_sheets(content)

    def sheet(self, name: str | None, *, side: str | None = None) -> Grid:
        """The table asked for, or the only one, or the one named after this `side`."""
        sheets = self.sheets(every=name is not None)
        if not sheets:
            raise InputError("It holds no table. Save the scores as a data frame, or as CSV.")
        if "" in sheets or (name is None and len(sheets) == 1):
            return next(iter(sheets.values()))()
        if name is None:
            own = [sheet for sheet in sheets if side and side_named(sheet.split("$")[-1]) == side]
            if len(own) == 1:
                return sheets[own[0]]()
            raise InputError(
                f"It holds several tables: {listed(sheets)}. Choose one with sheet=, or one for "
                "each form with new_sheet= and old_sheet=."
            )
        by_name = {str(position): sheet for position, sheet in enumerate(sheets, start=1)}
        by_name |= {sheet.strip().casefold(): sheet for sheet in sheets}
        found = name if name in sheets else by_name.get(name.strip().casefold())
        if found is None:
            raise InputError(f"sheet={name!r} is not in it. {suggest(name, sheets)}")
        return sheets[found]()


def side_named(label: str) -> str | None:
    """Which form a label plainly stands for.

    >>> side_named("Form X"), side_named("old"), side_named("B")
    ('new', 'old', None)
    """
    word = re.sub(r"form|[\W_]", "", label.lower())
    return {"new": "new", "x": "new", "old": "old", "y": "old", "reference": "old"}.get(word)


def _within_limit(file: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while piece := file.read(1 << 22):
        content.write(piece)
        grid.check_bytes(content.tell())
    return content.getvalue()


def _unpacked(content: bytes, depth: int = 0) -> bytes:
    """The bytes inside any packing. A workbook is a zip archive too, and stays as it is."""
    packing = next((name for mark, name in _PACKED.items() if re.match(mark, content)), None)
    if not packing and not content.startswith(b"PK\x03\x04"):
        return content
    if depth > 1:
        raise InputError("It is packed several times over. Unpack it first.")
    with binary.foreign("a compressed file or workbook"):
        if packing:
            with importlib.import_module(packing).open(io.BytesIO(content)) as file:
                return _unpacked(_within_limit(file), depth + 1)
        import zipfile

        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            grid.check_bytes(sum(member.file_size for member in archive.infolist()))
            names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX|\.DS_Store", n)]
            if "[Content_Types].xml" in names:
                return content
            if "mimetype" in names:
                raise InputError("It is an OpenDocument file. Save it as .xlsx or CSV.")
            if len(names) != 1:
                raise InputError(
                    f"It is an archive of {len(names)} files. Unpack the one you need."
                )
            with archive.open(names[0]) as file:
                return _unpacked(_within_limit(file), depth + 1)
