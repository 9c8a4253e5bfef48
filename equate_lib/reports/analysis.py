"""Every number in a report, computed once from its settings."""

from collections.abc import Callable, Iterable
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.decisions.comparisons import pass_rates
from equate_lib.decisions.cut_scores import cut_scores
from equate_lib.decisions.scale_tables import ScaleTable, scale_table
from equate_lib.decisions.scales import reportable
from equate_lib.diagnostics.anchor_removal import drop_anchor_items
from equate_lib.diagnostics.anchor_screen import AnchorScreen, screen_anchor
from equate_lib.diagnostics.checks import check_data
from equate_lib.diagnostics.invariance import Invariance, subgroup_invariance
from equate_lib.ensembles.ensemble import EnsembleConversion
from equate_lib.errors import EquatingError, InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import LEARNERS, get_method
from equate_lib.notes import Note
from equate_lib.reading.exam import read_exam
from equate_lib.reading.results import FileAccount
from equate_lib.reading.scale_tables import read_scale_table
from equate_lib.settings.report import Settings
from equate_lib.uncertainty.bootstrap import Bootstrap, bootstrap
from equate_lib.uncertainty.choice import equate_with_errors

T = TypeVar("T")

_QUICK_REPS, _SLOW_REPS = 1000, 200
_WITHOUT_ANCHOR = ("mean", "linear", "circle_arc", "equipercentile")


class Analysis:
    """The reading, the equating and the evidence. What cannot be had is explained in `skipped`.

    Attributes:
        data: The data as equated: after `drop_items`.
        conversion: The chosen method's own result, unaltered.
        table: The table for reporting, which neither decreases nor leaves the scale.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.skipped: dict[str, str] = {}
        self.reading = read_exam(settings.new, settings.old, **settings.reading)
        self.data = self.reading.data
        if settings.drop_items:
            self.data = drop_anchor_items(self.data, settings.drop_items)
        self.files, self.old_scale = self.reading.files, None
        if settings.scale_table is not None:
            self.old_scale, account = _old_scale(settings.scale_table, settings)
            self.files += (account,)
        self.method = settings.chosen_method()
        self.reps = settings.reps or (_QUICK_REPS if self.method.is_quick else _SLOW_REPS)
        # A wrong cut or scale table should be refused before the long part.
        self._scaled(get_method("identity")(self.data))
        self.errors = equate_with_errors(self.data, self.method, self.reps, settings.seed)
        self.conversion = self.errors.conversion
        self.name = self.method.label
        self.table = self._scaled(self.conversion)
        self.checks = check_data(self.data, self.method)

    def _scaled(self, conversion: Conversion) -> ScaleTable:
        given: Any = self.settings
        names = ("cut_rule", "increment", "rounding", "limits", "ends")
        rules = {name: getattr(given, name) for name in names}
        cuts = {"raw_cuts": given.cut, "scale_cuts": given.scale_cut}
        try:
            return scale_table(conversion, self.old_scale, repair=True, **cuts, **rules)
        except InputError as error:
            raise error.renamed({"raw_cuts": "cut", "scale_cuts": "scale_cut"}) from error

    def _attempt(self, what: str, compute: Callable[[], T]) -> T | None:
        try:
            return compute()
        except EquatingError as error:
            self.skipped[what] = str(error)
            return None

    @cached_property
    def compared(self) -> dict[str, Conversion]:
        """The other methods' tables, by label."""
        names = self.settings.compare
        if names is None and self.data.design == "neat":
            items = (self.data.x_items, self.data.y_items)
            scored = all(form is not None and form.dichotomous for form in items)
            names = (*LEARNERS, *["3e"] * scored, "3e_plus")
        tables = {
            name: self._attempt(name, lambda name=name: self._named(name)(self.data))  # type: ignore[misc]
            for name in (_WITHOUT_ANCHOR if names is None else names)
            if name != self.name
        }
        return {name: table for name, table in tables.items() if table is not None}

    def _named(self, name: str) -> Method:
        return get_method(name).seeded(self.settings.seed)

    @cached_property
    def all_tables(self) -> dict[str, Conversion]:
        """The chosen method, those compared, its learners and, on like scales, no equating."""
        tables = {self.name: self.conversion, **self.compared}
        if isinstance(self.conversion, EnsembleConversion):
            learners = self.conversion.learners.items()
            tables |= {k: c for k, c in learners if k not in tables and not c.failed}
        if self.data.max_scores[0] == self.data.max_scores[1]:
            tables["identity"] = get_method("identity")(self.data)
        return tables

    @cached_property
    def resamples(self) -> Bootstrap | None:
        """The quick ones among the methods compared."""
        methods = {name: self._named(name) for name in self.compared}
        if not (quick := {name: method for name, method in methods.items() if method.is_quick}):
            return None
        return bootstrap(self.data, quick, reps=self.reps, rng=self.settings.seed, progress=False)

    @cached_property
    def by_score(self) -> pd.DataFrame:
        """The conversion table: what is reported, how sure it is, and what the method gave."""
        scaled = self.table.to_frame()
        held = reportable(self.errors.replicates, self.conversion, self.table.reporting.ends)
        lower, upper = np.quantile(held, [0.025, 0.975], axis=0)
        if self.errors.kind == "full":
            ends = self.conversion.interval()  # type: ignore[attr-defined]
            lower, upper = ends.to_numpy().T.clip(0, self.conversion.y_max)
        own = self.conversion.to_frame()
        gaps = np.where(own["flags"].str.contains("not_obtained"), " not_obtained", "")
        columns = {
            "score": scaled["raw"],
            "equated": scaled["equated"],
            # Holding a table at the scale's ends would hide how unsure it is there.
            "se": self.errors.se,
            "lower": np.minimum(lower, scaled["equated"]),
            "upper": np.maximum(upper, scaled["equated"]),
            "examinees": own["examinees"],
            **scaled.filter(["scale"] * (self.old_scale is not None) + ["reported", "status"]),
            "unadjusted": own["equated"],
            "flags": (scaled["flags"] + gaps).str.strip(),
        }
        return pd.DataFrame(columns)

    @cached_property
    def cuts(self) -> Any:
        return cut_scores(self.table, self.errors.replicates) if self.table.cuts else None

    @cached_property
    def rates(self) -> Any:
        return pass_rates(self.table, self.all_tables) if self.table.cuts else None

    @cached_property
    def screen(self) -> AnchorScreen | None:
        screenable = self.data.has_responses and self.data.design == "neat"
        return self._attempt("screen", lambda: screen_anchor(self.data)) if screenable else None

    @cached_property
    def other_anchors(self) -> dict[str, Conversion]:
        """The chosen method with the dropped items back, and without the flagged ones."""
        anchors: dict[str, NeatData | None] = {}
        if self.settings.drop_items:
            anchors["With the dropped items"] = self.reading.data
        if self.screen is not None and (flagged := self.screen.flagged):
            shorter = self._attempt("anchors", lambda: drop_anchor_items(self.data, flagged))
            anchors["Without the flagged items"] = shorter
        tables = {
            label: self._attempt("anchors", lambda data=data: self.method(data))  # type: ignore[misc]
            for label, data in anchors.items()
            if data is not None
        }
        return {label: table for label, table in tables.items() if table is not None}

    @cached_property
    def invariance(self) -> Invariance | None:
        x, y = (self.reading.scores(form) for form in ("new", "old"))
        if "group" not in x or "group" not in y:
            if "group" in x or "group" in y:
                self.skipped["invariance"] = "That needs a group_column in both forms' files."
            return None
        if self.settings.drop_items:
            assert self.data.x_items is not None
            assert self.data.y_items is not None
            x = x.assign(anchor=self.data.x_items.scores()[1])
            y = y.assign(anchor=self.data.y_items.scores()[1])
        # An ensemble or a calibration in every resample of every subgroup would take too long.
        method = self.method if self.method.is_quick else None
        options: dict[str, Any] = {"method": method, "rng": self.settings.seed}
        return self._attempt("invariance", lambda: subgroup_invariance(self.data, x, y, **options))

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Each new-form candidate's result. This alone is personal, and stays out of the pages."""
        people = self.reading.candidates("new")
        results = self.table.convert(people["total"])
        if self.old_scale is None:
            results = results.drop(columns="scale")
        frame = pd.concat([people[["id"]], results, people[["used", "reason"]]], axis=1)
        return frame.rename(columns={"raw": "score"}).rename_axis("line").reset_index()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """Everything that bears on the chosen table, each matter once."""
        known = {note.code for note in self.data.notes}
        notes = [*self.table.notes, *(n for n in self.checks.notes if n.code not in known)]
        for part in (self.screen, self.invariance, self.cuts):
            notes += part.notes if part is not None else ()
        notes += [*self._doubts_about_old_scale(), *self._doubts_about_cuts()]
        if "invariance" in self.skipped:
            message = f"The subgroups could not be compared. {self.skipped['invariance']}"
            notes.append(Note("invariance_skipped", message, "warning"))
        return tuple(dict.fromkeys([*notes, *self.errors.notes]))

    def _doubts_about_old_scale(self) -> Iterable[Note]:
        saved = self.old_scale.conversion if isinstance(self.old_scale, ScaleTable) else None
        then, now = getattr(saved, "x_frequencies", None), self.data.y_frequencies
        if then is not None and not np.array_equal(then, now):
            message = (
                f"The saved scale table was made from other results ({then.sum():,.0f} candidates) "
                f"than those given for the old form ({now.sum():,.0f}). Check that it comes from "
                "the report in which this old form was the new one."
            )
            yield Note("scale_table_of_other_results", message, "warning")

    def _doubts_about_cuts(self) -> Iterable[Note]:
        cuts = self.cuts.to_frame().new_cut.dropna() if self.cuts else {}
        for name, score in cuts.items():
            if self.conversion.extrapolated[self.conversion.scores == score].any():
                message = (
                    f"The cut for {name}, {score:g}, lies beyond every score obtained on the new "
                    "form, so it rests on the method's assumptions alone. Check the standard, and "
                    "equate again before applying this cut to other candidates."
                )
                yield Note("cut_extrapolated", message, "warning")
            rates = self.rates.to_frame()
            others = rates[(rates.cut == name) & rates.method.isin(list(self.compared))]
            if len(others) > 2 and (others.newly_pass.all() or others.newly_fail.all()):
                side = "lower" if others.newly_pass.any() else "higher"
                message = (
                    f"Every method compared gives a {side} cut for {name}. Have a psychometrician "
                    "find out why before the cut is approved."
                )
                yield Note("cut_stands_alone", message, "warning")

    @property
    def warnings(self) -> tuple[Note, ...]:
        return tuple(note for note in self.notes if note.level == "warning")


def _old_scale(path: Path, settings: Settings) -> tuple[pd.Series | ScaleTable, FileAccount]:
    if path.suffix.lower() == ".json":
        saved, digest = ScaleTable.load(path), sha256(path.read_bytes()).hexdigest()
        return saved, FileAccount("scale table", path.name, digest, "JSON", "scale", saved.raw.size)
    columns = {"raw_column": settings.raw_column, "scale_column": settings.scale_column}
    scores = read_scale_table(path, sheet=settings.scale_sheet, **columns)
    return scores, scores.attrs["account"]
