"""A study's finished conditions, kept so that it can be resumed."""

from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.errors import InputError
from equate_lib.storage import PathLike, read_document, write_document

_KIND, _FORMAT_VERSION = "study-checkpoint", 2
_SAVE_SECONDS = 1.0
_REMEDY = "Restore what changed to resume it, or choose another folder to start afresh."


class Checkpoint:
    """The file checkpoint.json in a folder, rewritten whole as conditions finish.

    It keeps its folder from other studies, unless its own failed or has finished nothing.
    """

    def __init__(self, folder: PathLike) -> None:
        self._path = Path(folder) / "checkpoint.json"
        self._stored: dict[str, Any] = {}
        self._saved_at = monotonic()
        if self._path.exists():
            document = read_document(self._path, _KIND, _FORMAT_VERSION)
            try:
                self._stored = {
                    "settings": dict(document["settings"]),
                    "probe": document["probe"],
                    "finished": list(document["finished"]),
                    "failed": document["format_version"] > 1 and document["failed"],
                }
                for text in (self._stored["probe"], *self._stored["finished"]):
                    _numbers(text)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"The checkpoint {self._path} is damaged: {error}") from error

    @property
    def seed(self) -> int | None:
        """The seed of the study that is to be resumed, if there is one."""
        return self._stored.get("settings", {}).get("rng")

    def resume(
        self, settings: Mapping[str, Any], probe: Array, shape: tuple[int, ...]
    ) -> list[Array]:
        """The sums, each of `shape`, of the conditions finished under these same settings.

        `probe` is what the methods give for one small sample. It exposes a change that names and
        options do not show, such as an edit to a user's function.
        """
        difference = self._difference(settings, probe.ravel()) if self._stored else None
        if difference and self._stored["finished"] and not self._stored["failed"]:
            raise InputError(f"{difference}. {_REMEDY}")
        if difference or not self._stored:
            make_folder(self._path.parent)
            self._stored = {"settings": settings, "probe": _text(probe), "finished": []}
        finished = [_numbers(text) for text in self._stored["finished"]]
        too_many = len(finished) > len(settings["drifts"]) * len(settings["sizes"])
        if too_many or any(s.size != np.prod(shape) or not np.isfinite(s).all() for s in finished):
            raise InputError(f"The checkpoint {self._path} is damaged. Choose another folder.")
        self.save()
        return [sums.reshape(shape) for sums in finished]

    def _difference(self, settings: Mapping[str, Any], probe: Array) -> str | None:
        for name, value in settings.items():
            if (before := self._stored["settings"].get(name)) != value:
                brief = len(f"{before}{value}") < 200
                change = f"{name}={before}, not {value}" if brief else f"another value of {name}"
                return f"{self._path} belongs to a study with {change}"
        before = _numbers(self._stored["probe"])
        if before.shape != probe.shape or not np.allclose(before, probe, 0, 1e-5, equal_nan=True):
            return (
                f"The methods no longer give the results that they gave when {self._path} was "
                "written: a function or the software has changed"
            )
        return None

    def add(self, sums: Array) -> None:
        """Record the next condition. One that took only an instant waits for `save`."""
        self._stored["finished"].append(_text(sums))
        if monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self, *, failed: bool = False) -> None:
        self._stored["failed"] = failed
        write_document(self._path, _KIND, _FORMAT_VERSION, self._stored, indent=None)
        self._saved_at = monotonic()


def _text(values: Array) -> str:
    """An array as one line with every digit, which is far quicker to rewrite than a JSON list."""
    return " ".join(map(repr, values.ravel().tolist()))


def _numbers(text: str) -> Array:
    return np.array(text.split(), dtype=float)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
