"""The first page, in plain words, and the last: how to reproduce the report, and who signs it."""

import platform
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from importlib.metadata import version

import numpy as np
import pandas as pd

from equate_lib._util.version import __version__
from equate_lib.decisions.comparisons import compare_conversions, pass_rates
from equate_lib.reports.analysis import Analysis
from equate_lib.reports.blocks import Block, Heading, Table, Text
from equate_lib.reports.spreadsheets import csv_file
from equate_lib.reports.wording import counted, equated_column, raw_score, span, title
from equate_lib.settings.examples import EXAMPLES
from equate_lib.settings.files import settings_text
from equate_lib.storage import plain

_EXCERPT_ROWS = 7


def heading(a: Analysis) -> Iterator[Block]:
    today = date.today()
    yield Heading(a.settings.title, level=1)
    yield Text(f"Prepared on {today.day} {today:%B %Y}.", style="small")


def findings(a: Analysis) -> Iterator[Block]:
    given = a.settings
    if given.synthetic:
        text = "They were simulated or constructed, and describe no exam that took place."
        yield Text(text, "These data are synthetic.", "banner")
    if given.example:
        yield Text(f"{EXAMPLES[given.example]} Any cut is only an illustration.", style="banner")
    yield Heading("Findings")
    yield Text(_the_table(a), "The recommended table")
    yield from _the_cuts(a)
    yield from _without_result(a)
    yield Text(_how_sure(a), "How sure.")
    yield _excerpt(a)
    yield Heading("What to worry about", level=3)
    for note in a.warnings:
        yield Text(note.message, style="warning")
    yield from _other_anchors(a)
    unchecked = _unchecked(a)
    yield Text(unchecked if a.warnings else f"None of the checks raised a warning. {unchecked}")


def _the_table(a: Analysis) -> str:
    rows, (x, y) = a.by_score, a.data.moments
    x_max, y_max, _ = a.data.max_scores
    before, after = (np.average(rows[k], weights=rows.examinees) for k in ("score", "equated"))
    text = (
        f"comes from the method “{title(a.name)}”, applied to {counted(float(x.n), 'candidate')} "
        f"on the new form (X, out of {x_max:g}) and {float(y.n):,.0f} on the old form "
        f"(Y, out of {y_max:g}). The new form's average score, "
        f"{before:.1f}, is worth {after:.1f} on the old form"
    )
    if x_max != y_max or a.method.name == "identity":
        return f"{text}."
    error = (a.errors.replicates @ rows.examinees.to_numpy() / rows.examinees.sum()).std(ddof=1)
    if abs(after - before) < max(2 * error, 0.1):
        return f"{text}: on average, these data show no clear difference in difficulty."
    verdict = "harder" if after > before else "easier"
    # A reader will subtract the two figures shown, and should get the same answer.
    shown = abs(float(f"{after:.1f}") - float(f"{before:.1f}"))
    return f"{text}, which makes the new form {shown:.1f} points {verdict} on average."


def _the_cuts(a: Analysis) -> Iterator[Text]:
    if a.cuts is None:
        yield Text("None was given, so this report passes and fails nobody.", "The cut.")
        return
    size = counted(a.by_score.examinees.sum(), "candidate")
    for name, cut in a.cuts.to_frame().iterrows():
        source = "on the old form" if cut.on == "raw" else "on the reporting scale"
        lead = "The cut" if len(a.table.cuts) == 1 and name == "pass" else f"The cut for {name}"
        if pd.isna(cut.new_cut):
            text = f"No score on the new form meets the standard of {cut.given:g} {source}."
            yield Text(text, f"{lead} is out of reach.")
            continue
        text = (
            f"That is the lowest raw score that meets the standard of {cut.given:g} {source}. "
            f"Of the {size}, {cut.passed:,.0f} ({cut.pass_rate:.1%}) reach it."
        )
        if others := int((a.candidates.score.notna() & ~a.candidates.used).sum()):
            text += (
                f" This leaves out {counted(others, 'candidate')} with a total but no anchor score."
            )
        yield Text(text, f"{lead} is {cut.new_cut:g} on the new form.")


def _without_result(a: Analysis) -> Iterator[Text]:
    absent = int(a.candidates.score.isna().sum())
    parts = [f"{counted(absent, 'candidate')} without a total score"] if absent else []
    if lines := a.files[0].left_out.get("not finished"):
        parts.append(counted(len(lines), "unfinished attempt"))
    if parts:
        text = f"The new form's file also has {' and '.join(parts)}. See “Every row of the files”."
        yield Text(text, "No result.")


def _how_sure(a: Analysis) -> str:
    rows = a.by_score
    typical = np.sqrt(np.average(rows.se**2, weights=rows.examinees))
    if typical < 1e-9:
        parts = ["This method's table does not depend on the sample, so chance cannot be measured."]
    else:
        parts = [
            f"With other candidates of the same kind, an equated score would typically move by "
            f"{typical:.2f} points (its standard error). A move of {a.data.step / 2:g} or more is "
            "usually thought to matter."
        ]
    if a.errors.kind == "fixed_weights":
        parts.append("This treats the ensemble's weights as known, so it may be too hopeful.")
    for name, cut in a.cuts.to_frame().iterrows() if a.cuts else ():
        which = "the cut" if len(a.table.cuts) == 1 else f"the cut for {name}"
        low, high = raw_score(cut.lower), raw_score(cut.upper)
        if low != high:
            parts.append(
                f"Chance could put {which} anywhere from {low} to {high} (95% interval), which "
                f"leaves {counted(cut.in_doubt, 'candidate')} in doubt."
            )
        elif typical >= 1e-9:
            parts.append(f"In {cut.same_cut:.0%} of resamples {which} stayed the same.")
        rates = a.rates.to_frame()
        rates = rates[(rates.cut == name) & rates.method.isin(list(a.compared))]
        if len(rates):
            low, high = map(raw_score, (rates.new_cut.min(), rates.new_cut.max(skipna=False)))
            reach = span(f"{rates.pass_rate.min():.1%}", f"{rates.pass_rate.max():.1%}")
            parts.append(
                f"By {counted(len(rates), 'other method')}, {which} would be {span(low, high)} "
                f"and {reach} would reach it, which changes {_changed(rates.changed.max())}."
            )
    if a.compared and a.cuts is None:
        gaps = compare_conversions(a.compared, a.conversion).to_frame().rms
        parts.append(
            f"By {counted(len(gaps), 'other method')}, an equated score would typically lie "
            f"{span(f'{gaps.min():.2f}', f'{gaps.max():.2f}')} points away."
        )
    return " ".join(parts)


def _other_anchors(a: Analysis) -> Iterator[Text]:
    for label, table in a.other_anchors.items():
        gap = np.average(table.equated - a.conversion.equated, weights=a.by_score.examinees)
        text = (
            f"{label}, equated scores would on average be {abs(gap):.2f} points "
            f"{'higher' if gap > 0 else 'lower'}."
        )
        for row in pass_rates(a.table, {label: table}).to_frame().itertuples() if a.cuts else ():
            text += (
                f" The cut for {row.cut} would be {raw_score(row.new_cut)}, which changes "
                f"{counted(row.changed, 'result')}."
            )
        yield Text(text)


def _changed(most: int) -> str:
    return f"at most {counted(most, 'result')}" if most else "nobody's result"


def _excerpt(a: Analysis) -> Table:
    rows = a.by_score
    cuts = a.cuts.to_frame().new_cut.dropna() if a.cuts else pd.Series()
    at_cut = np.flatnonzero(rows.score.isin(cuts))
    if at_cut.size:
        reach = max(1, 3 // at_cut.size)
        near = np.abs(np.arange(len(rows))[:, None] - at_cut + 0.5).min(axis=1) < reach
        rows, where = rows[near], "near the cut" + "s" * (at_cut.size > 1)
    else:
        shares = rows.examinees.cumsum() / rows.examinees.sum()
        picked = np.searchsorted(shares, np.linspace(0.02, 0.98, _EXCERPT_ROWS))
        rows, where = rows.iloc[np.unique(picked)], "at some typical scores"
    columns = {
        "score": "New-form score|g",
        "equated": equated_column(a.table),
        "reported": "Reported as|g",
        "examinees": "Candidates|,.0f",
        "status": "Result",
    }
    marked = tuple(np.flatnonzero(rows.score.isin(cuts)).tolist())
    caption = f"The table {where}. All of it is under “The conversion table”."
    if rows["flags"].str.contains("moved_for_cut").any():
        caption += " A score is never rounded across a cut."
    return Table.of(caption, rows, columns, marked=marked)


def _unchecked(a: Analysis) -> str:
    if a.data.design != "neat":
        return "Without an anchor, nothing can check that the two groups were equally able."
    text = "No statistic can show that the two forms cover the same syllabus in the same way."
    if a.screen is None:
        text += " The anchor items were not screened, as that needs each candidate's item scores."
    return text


def record(a: Analysis) -> Iterator[Block]:
    yield Heading("Inputs and settings")
    files = [(file.role, file.name, file.sha256) for file in a.files if file.sha256]
    frame = pd.DataFrame(files, columns=["role", "name", "sha256"])
    caption = "The files that were read. Any change to a file changes its checksum."
    yield Table.of(caption, frame, {"name": "File", "role": "Read as", "sha256": "SHA-256"})
    yield Text(
        "These settings, with the same files and versions, give the same numbers. The file "
        "rerun.yml holds them with the files' locations."
    )
    shown = a.settings.for_readers() | {"reps": a.reps}
    yield Text(settings_text(shown).strip(), style="code")
    used = {k: v for k, v in plain(a.conversion.settings).items() if k not in ("rng", "se_reps")}
    if used:
        options = "; ".join(f"{name} = {_listed(value)}" for name, value in used.items())
        yield Text(f"{options}.", "The method's options, defaults included:", "small")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "pandas"))
    versions = f"equate-lib {__version__}, Python {platform.python_version()}, {packages}."
    yield Text(versions, "Versions:", "small")


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def sign_off(a: Analysis) -> Iterator[Block]:
    yield Heading("Sign-off")
    text = f"We have read this report and its {counted(len(a.warnings), 'warning')}"
    text = text if a.warnings else "We have read this report"
    text += f", and approve the conversion table by the method “{title(a.name)}”"
    cuts = a.cuts.to_frame().new_cut.dropna() if a.cuts else pd.Series()
    if len(cuts):
        named = " and ".join(f"{score:g} for {name}" for name, score in cuts.items())
        text += f", under which the new form needs a raw score of {named}"
    yield Text(f"{text}.")
    digest = sha256(csv_file(a.by_score)).hexdigest()
    yield Text(f"The SHA-256 checksum of its file, conversion.csv, is {digest}.", style="small")
    rows = tuple((role, "", "", "") for role in ("Prepared by", "Checked by", "Approved by"))
    yield Table("", ("Role", "Name", "Signature", "Date"), rows, (False,) * 4, form=True)
