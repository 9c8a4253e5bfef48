"""`Study`, the result of a simulation study."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import require_choice
from equate_lib.data.scores import score_points
from equate_lib.ensembles.ensemble import weights_frame
from equate_lib.ensembles.weighting import scheme_name
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.storage import PathLike, read_document, write_document, write_whole
from equate_lib.studies.checkpoints import make_folder
from equate_lib.studies.design import REFERENCE
from equate_lib.studies.replications import MEASURES

_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every method's errors in every condition, with their Monte Carlo standard errors.

    Attributes:
        notes: Failures, and what the standard errors leave out.
    """

    _settings: Mapping[str, Any]
    _weights: Array
    _sums: Array
    notes: tuple[Note, ...] = ()

    @property
    def settings(self) -> dict[str, Any]:
        """All that decided the numbers, with the seed under "rng"."""
        return deepcopy(dict(self._settings))

    @property
    def weights(self) -> dict[str, pd.DataFrame]:
        """Each scheme's weights, scores by learners."""
        step = self._settings["population"].get("step", 1)
        scores = score_points(self._weights.shape[1], step)
        return {
            name: weights_frame(weights, scores, self._settings["learners"])
            for name, weights in zip(self._schemes, self._weights, strict=True)
        }

    def to_frame(self) -> pd.DataFrame:
        """One row a condition and method.

        `bias`, `abs_bias` and `rmsd` compare equated scores with the examinees' own scores on Y;
        `equating_rmse` compares the table with the true conversion. Each is a mean over the `reps`
        replications that succeeded, and has a column ending in `_se`. `failed` counts the others,
        and `decreasing` is the share of tables that go down somewhere.
        """
        succeeded = self._sums[:, 0, 0].ravel().astype(int)
        return self._frame(0).assign(
            decreasing=self._mean_and_se(2 * len(MEASURES))[0],
            reps=succeeded,
            failed=self._settings["reps"] - succeeded,
        )

    def versus_reference(self) -> pd.DataFrame:
        """Each measure minus the reference's in the same replication, with paired errors."""
        return self._frame(len(MEASURES)).query(f"method != '{REFERENCE}'").reset_index(drop=True)

    def table(self, measure: str, *, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """One column of `to_frame`, conditions by methods. The learners are shown only if named."""
        frame = self.to_frame().set_index(["drift", "n", "method"])
        require_choice("measure", measure, frame.columns)
        if methods is None:
            methods = [REFERENCE, *self._schemes, *self._settings["methods"]]
        methods = [methods] if isinstance(methods, str) else list(methods)
        for method in methods:
            require_choice("method", method, self._labels)
        return frame[measure].unstack("method")[methods].rename_axis(columns=None)

    def write(self, folder: PathLike) -> None:
        """Write summary.csv, weights.csv and study.json, from which `load` restores the study."""
        path = Path(folder)
        make_folder(path)
        weights = pd.concat(self.weights, names=["method"]).reset_index()
        for name, frame in (("summary", self.to_frame()), ("weights", weights)):
            write_whole(path / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))
        content = {name.lstrip("_"): value for name, value in vars(self).items()}
        write_document(path / "study.json", "study", _FORMAT_VERSION, content, indent=None)

    @staticmethod
    def load(folder: PathLike) -> "Study":
        """Open the study that `write` left in a folder."""
        path = Path(folder) / "study.json" if Path(folder).is_dir() else Path(folder)
        document = read_document(path, "study", _FORMAT_VERSION)
        try:
            notes = tuple(Note(**note) for note in document["notes"])
            arrays = frozen(document["weights"]), frozen(document["sums"])
            study = Study(document["settings"], *arrays, notes)
            # Building both views proves that the parts fit together.
            _ = study.to_frame(), study.weights
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The study in {path} is damaged: {error}") from error
        return study

    @property
    def _schemes(self) -> list[str]:
        return [scheme_name(float(power)) for power in self._settings["powers"]]

    @property
    def _labels(self) -> list[str]:
        return [REFERENCE, *self._schemes, *self._settings["learners"], *self._settings["methods"]]

    def _mean_and_se(self, quantity: int) -> tuple[Array, Array]:
        count, total, squares = (self._sums[:, part, quantity].ravel() for part in range(3))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / count
            variance = np.maximum(squares - total * mean, 0) / (count - 1)
            return mean, np.where(count > 1, np.sqrt(variance / count), np.nan)

    def _frame(self, first: int) -> pd.DataFrame:
        drifts, sizes = self._settings["drifts"], self._settings["sizes"]
        rows = [(drift, n, label) for drift in drifts for n in sizes for label in self._labels]
        columns: dict[str, Any] = dict(
            zip(("drift", "n", "method"), zip(*rows, strict=True), strict=True)
        )
        summaries = {name: self._mean_and_se(first + i) for i, name in enumerate(MEASURES)}
        columns |= {name: mean for name, (mean, _) in summaries.items()}
        columns |= {f"{name}_se": se for name, (_, se) in summaries.items()}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        settings = self._settings
        drifts, sizes = (", ".join(map(str, settings[name])) for name in ("drifts", "sizes"))
        head = (
            f"Study of {len(self._labels)} methods on simulated data, seed {settings['rng']}\n"
            f"Drift {drifts}; N = {sizes}; replications of each: {settings['reps']:,}"
        )
        return "\n".join([head, *map(str, self.notes)])
