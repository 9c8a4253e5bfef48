"""The sections about the new form as a measure: its items, and its scores' precision."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from equate_lib.diagnostics.item_analysis import item_table
from equate_lib.reports.analysis import Analysis
from equate_lib.reports.blocks import Block, Heading, Table, Text

_WEAK_CORRELATION = 0.1


def items(a: Analysis) -> Iterator[Block]:
    yield Heading("Item analysis")
    if not a.answers:
        yield Text("It needs each candidate's item scores, not only totals.", "Not possible.")
        return
    yield Text(
        "The correlation is with the points earned on the other items. Under "
        f"{_WEAK_CORRELATION}, an item does little to tell strong candidates from weak ones."
    )
    frame = pd.concat({f: item_table(own) for f, own in a.answers.items()}, names=["form"])
    frame["remark"] = np.where(frame.correlation >= _WEAK_CORRELATION, "", "weak")
    for key in a.keys:
        frame.loc[(key.form, key.item), "remark"] = (
            "likely wrong key" if key.likely else "check key"
        )
    frame = frame.reset_index()
    for (form, pretest), rows in frame.groupby(["form", frame.role == "pretest"]):
        columns = {"item": "Item"} | (
            {"candidates": "Answered|,.0f"} if pretest else {"role": "Role"}
        )
        columns |= {"difficulty": "Marks earned|.0%", "correlation": "Correlation|z.2f"}
        columns |= {"omitted": "Blank|.0%", "remark": "Remark"}
        caption = (
            f"The {form} form's {'pretest items, which do not count' if pretest else 'items'}."
        )
        marked = tuple(np.flatnonzero(rows.remark.str.endswith("key")).tolist())
        yield Table.of(caption, rows, columns, marked=marked)
    yield Table.export("items", frame)
    yield from _options(a)
    yield from _functioning(a)


def _options(a: Analysis) -> Iterator[Block]:
    if (frame := a.options).empty:
        return
    yield Text("Who chose each option is in options.csv. It shows the keys, so keep it secure.")
    doubted = {(key.form, key.item) for key in a.keys}
    rows = frame[[pair in doubted for pair in zip(frame.form, frame["item"], strict=True)]]
    columns = {"form": "Form", "item": "Item", "option": "Option", "share": "Chosen by|.0%"}
    columns |= {"lowest_third": "Lowest third|.0%", "highest_third": "Highest third|.0%"}
    if len(rows):
        caption = "The options of items whose keys are in doubt. The keyed option is in bold."
        yield Table.of(caption, rows, columns, marked=tuple(np.flatnonzero(rows.keyed).tolist()))


def _functioning(a: Analysis) -> Iterator[Block]:
    if (frame := a.functioning).empty:
        return
    yield Table.export("differential_functioning", frame)
    yield Text(
        "Each item was compared between each subgroup and the others, among candidates with equal "
        f"totals. Of {len(frame)} comparisons, {frame.flagged.sum() or 'none'} showed a difference "
        "that is large and beyond chance.",
        "Subgroups.",
    )
    columns = {"form": "Form", "item": "Item", "group": "Subgroup"}
    columns |= {"difficulty": "Its marks|.0%", "difficulty_others": "Others' marks|.0%"}
    if frame.flagged.any():
        caption = "A negative Mantel–Haenszel (MH) delta means harder for the subgroup."
        yield Table.of(caption, frame[frame.flagged], columns | {"mh_delta": "MH delta|z.2f"})


def precision(a: Analysis) -> Iterator[Block]:
    yield Heading("Precision of candidates' scores")
    if (quality := a.precision) is None:
        yield Text(a.skipped["precision"], "Not estimated.")
        return
    yield Text(
        f"The new form's reliability is {quality.reliability:.2f} ({quality.estimator}), and its "
        f"standard error of measurement is {quality.sem:.2f} raw points. About two candidates in "
        "three score within that of their true score, their average over many such forms."
    )
    if len(cuts := quality.cuts):
        columns = {"cut": "Cut for", "csem": "Error there|.2f", "just_below": "Just below|,.0f"}
        columns |= {"just_above": "Just above|,.0f", "consistency": "Consistency|.1%"}
        columns |= {"accuracy": "Accuracy|.1%", "false_pass": "Wrongly above|.1%"}
        columns |= {"false_fail": "Wrongly below|.1%"}
        caption = (
            "The candidates within one error of each cut. Consistency is the share whom a parallel "
            "form would put on the same side of it, and accuracy the share who are on the side of "
            "their true score (Livingston and Lewis)."
        )
        yield Table.of(caption, cuts.reset_index(), columns, name="classification")
    frame = a.precision_by_score
    assert frame is not None
    columns = {"score": "New-form score|g", "csem": "Error, raw points|.2f"}
    columns |= {"reported": "Reported as|g", "scale_csem": "Error, scale points|.2f"}
    columns |= {"same_result": "Same result again|.0%"}
    marked = tuple(np.flatnonzero(frame.score.isin(cuts.get("score", []))).tolist())
    caption = "The standard error of measurement at each score."
    yield Table.of(caption, frame, columns, marked=marked, leading=5, name="precision")
