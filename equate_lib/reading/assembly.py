"""From two forms as read to one `NeatData`, through its own checked constructors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from equate_lib._util.text import listed
from equate_lib.data import FormItems, NeatData, RowAccount
from equate_lib.data.responses import score_forms
from equate_lib.data.scores import inferred_scales_note, resolve_scales, steps_in_scales
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.cells import on_lines
from equate_lib.reading.form import Form
from equate_lib.reading.headings import same
from equate_lib.settings.reading import FileOptions


def assemble(
    forms: Sequence[Form], anchors: Sequence[Sequence[str]], options: FileOptions
) -> tuple[NeatData, list[pd.DataFrame]]:
    """The data, and each form's total and anchor scores by line, NaN where there is none."""
    names = ["X", "Y"] if options.anchor == "none" else ["X", "Y", "the anchor"]
    if options.max_scores is not None:
        steps_in_scales(options.max_scores, names, options.step)
    anchors = [anchors[0], _keep_worths_apart(forms, anchors[1])]
    item_max = _item_max(forms, options)
    if all(form.has_items for form in forms) and options.anchor != "none":
        data = NeatData.from_responses(
            forms[0].scores,
            forms[1].scores,
            anchor=options.anchor,
            anchor_items=dict(zip(*anchors, strict=True)),
            item_max=item_max,
            step=options.step,
        )
        _check_maxima(data.max_scores, options, names)
        scored = zip(forms, (data.x_items, data.y_items), data.rows, strict=True)
        return data, [_totals(form, items, rows) for form, items, rows in scored if items]
    return _from_totals(forms, anchors, item_max, options, names)


def _keep_worths_apart(forms: Sequence[Form], old_anchor: Sequence[str]) -> list[str]:
    """Rename old items where one name, such as Q7, would stand for two different worths."""
    new, old = forms
    if not (new.has_items and old.has_items):
        return list(old_anchor)
    renamed = {
        name: f"{name} (old)"
        for name in old.scores
        if name in new.scores and new.worth.get(name, 1) != old.worth.get(name, 1)
    }
    old.scores = old.scores.rename(columns=renamed)
    old.worth = {renamed.get(name, name): points for name, points in old.worth.items()}
    return [renamed.get(name, name) for name in old_anchor]


def _item_max(forms: Sequence[Form], options: FileOptions) -> dict[str, float]:
    """What each item is worth, where a file or the options say."""
    items = [name for form in forms if form.has_items for name in form.scores]
    worth = {name: top for form in forms if form.has_items for name, top in form.worth.items()}
    if isinstance(options.item_max, Mapping):
        given = {same(name): points for name, points in options.item_max.items()}
        if unknown := [name for name in options.item_max if same(name) not in map(same, items)]:
            raise InputError(
                f"item_max= names {listed(unknown)}, not among the items: {listed(items)}."
            )
        worth |= {name: given[same(name)] for name in items if same(name) in given}
    elif options.item_max is not None:
        if not items:
            raise InputError("item_max= was given, but neither file has items. Use max_scores=.")
        worth |= dict.fromkeys(items, options.item_max)
    if not worth:
        return {}
    seen = {name for form in forms for name in form.scores.columns[form.scores.notna().any()]}
    return {name: points for name, points in worth.items() if name in seen}


def _check_maxima(found: Sequence[float | None], options: FileOptions, names: list[str]) -> None:
    for name, top, declared in zip(names, found, options.max_scores or (), strict=False):
        if top is not None and abs(top - declared) > 1e-6:
            raise InputError(
                f"max_scores= puts the maximum of {name} at {declared:g}, but its file makes it "
                f"{top:g}. Correct max_scores= or anchor=, or say which columns are items with "
                "items= and what they are worth with item_max=."
            )


def _totals(form: Form, items: FormItems, rows: RowAccount) -> pd.DataFrame:
    index = form.scores.index
    used = ~index.isin([line for lines in rows.left_out.values() for line in lines])
    totals = pd.DataFrame(np.nan, index, ["total", "anchor"])
    totals.loc[used, "total"], totals.loc[used, "anchor"] = items.scores()
    # Someone who missed an external anchor still has a total to convert.
    if lines := list(rows.left_out.get("no anchor score", ())):
        scored = [items.names[j] for j in items.scored]
        totals.loc[lines, "total"] = form.scores.loc[lines, scored].astype(float).sum(axis=1)
    return totals


def _score_alone(
    form: Form,
    letter: str,
    anchor: Sequence[str],
    item_max: Mapping[str, float],
    options: FileOptions,
) -> tuple[FormItems, RowAccount, list[Note]]:
    """Check and score one form's items, against a stand-in that has nothing but zeros."""
    shared = list(anchor) or [name for name in form.scores if form.scores[name].notna().any()][:1]
    stand_in = pd.DataFrame(0, [0], [*shared, "\0"])
    k = "XY".index(letter)
    scored = score_forms(
        *((form.scores, stand_in) if k == 0 else (stand_in, form.scores)),
        anchor="external" if options.anchor == "external" else "internal",
        anchor_items=shared,
        item_max={name: points for name, points in item_max.items() if name in form.scores},
        missing=(),
        step=options.step,
    )
    notes = [note for note in scored.notes if note.form == ("new", "old")[k]]
    return (scored.x, scored.y)[k], scored.rows[k], notes


def _from_totals(
    forms: Sequence[Form],
    anchors: Sequence[Sequence[str]],
    item_max: Mapping[str, float],
    options: FileOptions,
    names: list[str],
) -> tuple[NeatData, list[pd.DataFrame]]:
    totals, worths, notes = [], [], []
    for form, letter, anchor in zip(forms, "XY", anchors, strict=True):
        frame, worth = form.scores, form.worth
        if form.has_items:
            items, rows, scoring_notes = _score_alone(form, letter, anchor, item_max, options)
            frame = _totals(form, items, rows)
            worth = {
                "total": items.points[items.scored].sum(),
                "anchor": items.points[items.anchor].sum(),
            }
            notes += scoring_notes
        elif worth and options.max_scores is None:
            stated = " and ".join(f"{job} {top:g}" for job, top in worth.items())
            message = f"Form {letter}: the maximum was taken from the file ({stated})."
            notes.append(Note("max_scores_from_file", message))
        totals.append(frame[["total"]] if options.anchor == "none" else frame)
        worths.append(worth)
    links = {worth["anchor"] for worth in worths if "anchor" in worth}
    if len(links) > 1 and options.anchor != "none":
        raise InputError(
            f"The anchor is out of {min(links):g} in one file and {max(links):g} in the other. "
            "Both groups must have taken the same anchor; check anchor_items= and anchor_column=."
        )
    known = [worths[0].get("total"), worths[1].get("total"), max(links, default=None)][: len(names)]
    _check_maxima(known, options, names)
    maxima: Any = options.max_scores
    if maxima is None and any(top is not None for top in known):
        maxima = _completed(known, totals, options, names)
        inferred = [0 if own else top for own, top in zip(known, maxima, strict=True)]
        notes += [inferred_scales_note((*inferred, 0)[:3])] if any(inferred) else []
    x, y = totals
    if options.anchor == "none":
        data = NeatData.from_random_groups(
            x["total"], y["total"], max_scores=maxima, step=options.step
        )
    else:
        columns = x["total"], x["anchor"], y["total"], y["anchor"]
        data = NeatData.from_scores(
            *columns, anchor=options.anchor, max_scores=maxima, step=options.step
        )
    return replace(data, notes=(*data.notes, *notes)), totals


def _completed(
    known: Sequence[float | None],
    totals: Sequence[pd.DataFrame],
    options: FileOptions,
    names: list[str],
) -> tuple[float, ...]:
    """The maxima that the files state, and the others as the scores suggest."""
    whole = [frame.dropna() for frame in totals]
    if any(frame.empty for frame in whole):
        raise InputError("One of the forms has no examinee with both a total and an anchor score.")
    observed = [[whole[0]["total"]], [whole[1]["total"]], [f[f.columns[-1]] for f in whole]]
    maxima = [
        top or resolve_scales({name: columns}, None, options.step)[0] * options.step
        for name, top, columns in zip(names, known, observed, strict=False)
    ]
    for k, frame in enumerate(whole):
        if known[k] is None and options.anchor == "internal":
            maxima[k] = max(maxima[k], (frame["total"] - frame["anchor"]).max() + maxima[2])
    return tuple(maxima)


def check_stated_scores(form: Form, totals: pd.DataFrame, options: FileOptions) -> list[Note]:
    """Compare the sums of the items with the totals that the file gives beside them."""
    notes = []
    for job in ("total", "anchor"):
        if job not in form.people or job not in totals or (j := form.table.having(job)) is None:
            continue
        both = form.people[job].notna() & totals[job].notna()
        stated, sums = form.people[job][both], [totals[job][both]]
        if job == "total" and options.anchor == "external":
            sums.append(sums[0] + totals["anchor"][both].fillna(0))
        wrong = min((_disagreeing(stated, summed) for summed in sums), key=len)
        label = form.table.label(j)
        if len(sums) > 1 and len(wrong) <= len(stated) / 10 < len(_disagreeing(stated, sums[0])):
            message = (
                f"Form {options.letter}: {label!r} counts the anchor items, but anchor=external "
                "leaves them out of every score and cut. If they count toward the candidates' "
                "results, give anchor=internal."
            )
            notes.append(Note("total_includes_anchor", message, "warning"))
        if not len(wrong):
            continue
        finding = (
            f"{label!r} is not the sum of the {'anchor ' * (job == 'anchor')}items in "
            f"{on_lines(wrong)} (there {stated[wrong[0]]:g} against {sums[0][wrong[0]]:g})."
        )
        if len(wrong) > len(stated) / 10:
            raise InputError(
                f"{finding} Check items=, anchor= and any key. To equate the sums of the items "
                f"anyway, give {options.side}_ignore_columns={form.table.as_value(j)}; to equate "
                f"the file's totals, {options.side}_layout=scores."
            )
        message = f"Form {options.letter}: {finding} The sum was used; find out which is right."
        notes.append(Note("total_disagrees", message, "warning"))
    return notes


def _disagreeing(stated: pd.Series, sums: pd.Series) -> pd.Index:
    """The lines where the two differ, unless the stated score is the sum on another scale."""
    wrong = (stated - sums).abs() > 0.011
    if wrong.mean() > 0.5 and sums.sum() > 0:
        ratio = float((stated / sums.where(sums > 0)).median())
        # Rounding may hide at most a fraction of one raw point.
        rescaled = (stated - ratio * sums).abs() > 0.3 * ratio
        if abs(ratio - 1) > 1e-9 and rescaled.mean() <= 0.1:
            wrong = rescaled
    return stated.index[wrong]
