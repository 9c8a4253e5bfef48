"""One form's file, from its bytes to a `Form`, whatever its layout."""

from dataclasses import dataclass, replace
from typing import Self

from equate_lib.errors import InputError
from equate_lib.reading import item_layouts, platforms, score_layouts, splitting
from equate_lib.reading.columns import assign_named, ignore, item_columns, loosely_named
from equate_lib.reading.fixed_width import fixed_width_table, is_delimited, is_fixed_width
from equate_lib.reading.form import Form, blank_absentees, choose_attempts
from equate_lib.reading.keys import Key
from equate_lib.reading.margins import find_table
from equate_lib.reading.sources import Source, naming
from equate_lib.reading.table import Table
from equate_lib.settings.reading import FileOptions


@dataclass(eq=False)
class FormFile:
    """A file whose table has been found.

    Attributes:
        other: The other form's options, if it comes from the same file.
        unmatched: The names in `ignore_columns` that it does not have.
    """

    name: str
    sha256: str
    table: Table
    options: FileOptions
    other: FileOptions | None
    key: Key | None
    fixed_width: bool
    unmatched: set[str]

    @classmethod
    def open(cls, source: Source, options: FileOptions, other: FileOptions | None) -> Self:
        key = None if options.key is None else Key.of(options.key, options.side)
        with naming(source.name):
            text = source.text(options.encoding)
            fixed = options.layout == "fixed_width" or options.responses_start is not None
            if text is None:
                if options.layout == "fixed_width":
                    raise InputError("layout=fixed_width needs a text file.")
                grid = source.sheet(options.sheet, side=options.side if other else None)
                fixed, table = False, find_table(grid, options.header_line)
            elif is_delimited(text) and options.layout != "fixed_width":
                fixed, table = False, find_table(text.grid(options.separator), options.header_line)
            elif fixed or (not options.layout and not options.separator and is_fixed_width(text)):
                count = len(key.answers) if key else None
                fixed, table = True, fixed_width_table(text, options.responses_start, count)
            else:
                table = find_table(text.grid(options.separator), options.header_line)
            unmatched = ignore(table, options.ignore_columns)
            assign_named(table, options)
            lettered = [name for name in table.names if len(name) == 1 and name.isalpha()]
            if len(lettered) > 5 and options.items is None:
                # Among items called a, b, c and so on, n is no count and x no total.
                options = replace(options, items=tuple(lettered))
            if options.layout in (None, "responses"):
                table = item_layouts.split_response_strings(table)
        return cls(source.name, source.sha256, table, options, other, key, fixed, unmatched)

    def read(self, layout: str | None = None) -> Form:
        with naming(self.name):
            table, options = self.table.copy(), self.options
            split = splitting.keep_labelled_rows(table, options, self.other)
            form = self._laid_out(table, layout or options.layout or self._layout(table))
            blank_absentees(form, options)
            split = split or splitting.keep_own_pattern(form, options, self.other)
            if split:
                splitting.drop_unseen_items(form)
            elif options.form is not None:
                raise InputError(
                    f"{options.side}_form= was given, but nothing in it tells forms apart. Name "
                    "the column that does with form_column=."
                )
            choose_attempts(form, options)
        return form

    def _layout(self, table: Table) -> str:
        if self.fixed_width:
            return "fixed_width"
        if platform := platforms.platform_of(table):
            return platform
        if item_layouts.is_long(table):
            return "long"
        if self.key or self.options.items is not None:
            return "responses"
        if score_layouts.is_two_way(table, self.options) or score_layouts.holds_counts(table):
            return "counts"
        jobs = ("total",) if self.options.anchor == "none" else ("total", "anchor")
        named = [table.having(job) is not None for job in jobs]
        present = [own or bool(table.free(job)) for own, job in zip(named, jobs, strict=True)]
        items, doubtful, _ = item_columns(table, self.options)
        if all(named) or loosely_named(table) or (not any(table.names) and len(items) < 4):
            return "scores"
        if all(present):
            # Beside a total and an anchor, a few numbered columns are subscores.
            binary = sum(len(table.columns[j].distinct) <= 3 for j in items)
            return "responses" if binary > max(len(items) / 2, 4) else "scores"
        return "scores" if any(present) and len(items + doubtful) < 4 else "responses"

    def _laid_out(self, table: Table, layout: str) -> Form:
        options = self.options
        if self.key and layout not in ("responses", "long", "fixed_width"):
            raise InputError(f"It is already scored, so leave out {options.side}_key=.")
        match layout:
            case "scores":
                return score_layouts.read_scores(table, options)
            case "counts" if score_layouts.is_two_way(table, options):
                return score_layouts.read_two_way(table, options)
            case "counts":
                return score_layouts.read_counts(table, options)
            case "long":
                return item_layouts.read_long(table, options, self.key)
            case "moodle":
                return platforms.read_moodle(table, options)
            case "canvas":
                return platforms.read_canvas(table, options)
        return item_layouts.read_wide(table, options, self.key, layout)

    @property
    def is_platform_export(self) -> bool:
        return platforms.platform_of(self.table) is not None
