"""The versioned JSON files in which results are kept."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np
import pandas as pd

from equate_lib._util.version import __version__
from equate_lib.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def plain(value: Any) -> Any:
    """`value` as JSON can hold it: arrays become lists, and NaN and infinities null."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        return plain(value.reset_index().to_dict("list"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "describe_for_storage"):
        return plain(value.describe_for_storage())
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return getattr(value, "__name__", type(value).__name__)


def checksum(path: Path) -> str:
    """A file's SHA-256; empty if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Write a file so that an interruption leaves any earlier version whole."""
    target = Path(os.path.expanduser(path))
    draft = target.parent / f".{target.name}.{uuid4().hex}.tmp"
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def document_text(
    kind: str, version: int, content: Mapping[str, Any], *, indent: int | None = 1
) -> str:
    """`content` under a header that names its kind and format version.

    Without an `indent` it is one line, which is several times quicker to write.
    """
    header = {"format": f"equate-lib/{kind}", "format_version": version, "written_by": __version__}
    return json.dumps(header | plain(content), indent=indent, allow_nan=False) + "\n"


def write_document(
    path: PathLike, kind: str, version: int, content: Mapping[str, Any], *, indent: int | None = 1
) -> None:
    write_whole(path, document_text(kind, version, content, indent=indent))


def read_document(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Open a document of this kind, of format `version` or older."""
    try:
        document = json.loads(Path(os.path.expanduser(path)).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved {kind}: it is not valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != f"equate-lib/{kind}":
        raise InputError(f'{path} is not a saved {kind}: its "format" is not equate-lib/{kind}.')
    found = document.get("format_version")
    if not isinstance(found, int) or not 1 <= found <= version:
        raise InputError(
            f"{path} has format version {found!r}, and this release reads up to version "
            f"{version}. Upgrade equate-lib."
        )
    return document
