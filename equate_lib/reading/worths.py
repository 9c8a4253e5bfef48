"""What each item and each form is out of, and the step between scores. None is ever guessed."""

from collections.abc import Mapping, Sequence

import numpy as np

from equate_lib._util.text import listed
from equate_lib.data.scores import check_step
from equate_lib.errors import InputError, Setting
from equate_lib.reading.cells import is_number, same, split_worth
from equate_lib.reading.declaring import named_items
from equate_lib.reading.form import (
    BY_HEADING,
    BY_LAYOUT,
    COUNTED,
    Entry,
    Form,
    answers_of,
    option_of,
)
from equate_lib.reading.proposing import BY_MAXIMUM


def in_total(form: Form) -> list[Entry]:
    external = form.options.anchor == "external"
    return [e for e in form.first_version(*COUNTED) if not (external and e.role == "anchor")]


def check_keys(form: Form) -> None:
    """Ask about options that have no key, and about a key that is nobody's answer."""
    table, keyed = form.table, [entry for entry in form.items if entry.key]
    items = [e for e in form.items if not e.key and not e.open and table.columns[e.column].sample]
    digits = any(is_number(entry.key) for entry in keyed)
    unkeyed = [
        entry
        for entry in items
        if entry.role != "withdrawn"
        if table.columns[entry.column].share(lambda t: is_number(t) or t[0] == "#") < 0.05
        or (digits and entry.max is None and 0 not in form.values(entry.column))
    ]
    for entry in unkeyed:
        entry.open["key"] = "the right answer"
    if unkeyed:
        options = f"{listed(e.item for e in unkeyed)} hold the options that candidates chose, not "
        form.ask(options, "scores. Give the right ones with ", form.setting("key"), ".")
    chosen = {option_of(text) for entry in keyed for text in table.columns[entry.column].distinct}
    counted = [e for e in keyed if e.role not in ("withdrawn", "credited") and e.key[-1] != "!"]

    def unlikely(entry: Entry) -> bool:
        answers, here = (
            answers_of(entry.key),
            set(map(option_of, table.columns[entry.column].distinct)),
        )
        telling = len(table) >= 30 or max(map(len, answers)) > 1
        return not answers <= chosen - {"*"} or (telling and not answers & here)

    if unchosen := list(filter(unlikely, counted)):
        form.ask(
            f"Nobody chose the key of {listed(entry.item for entry in unchosen)}. Correct ",
            form.setting("key"),
            ", or leave it out if the file is already scored. Write A|B to accept either answer, "
            "and put ! after a key that is right.",
        )


def settle_worths(form: Form, other: Form) -> None:
    """An item is worth 1 unless its scores or its heading say more. Then it needs a proof."""
    highest = {entry: form.highest(entry.column) for entry in form.items if not entry.key}
    doubtful = {}
    for entry in (entry for entry in form.items if entry.max is None and not entry.open):
        stated, top = split_worth(form.table.names[entry.column])[1], highest.get(entry, 1)
        twins = [
            e
            for e in other.having("anchor")
            if same(e.twin or e.item) == same(entry.twin or entry.item)
        ]
        twins = twins if entry.role == "anchor" else []
        top = max([top, *(other.highest(twin.column) for twin in twins if not twin.key)])
        if twins and twins[0].max_basis.startswith("declared") and top > 1:
            entry.max, entry.max_basis = twins[0].points, "declared on the other form"
        elif top == stated or (top <= 1 and stated is None) or entry.role == "withdrawn":
            entry.max, entry.max_basis = stated or max(top, 1), "proved by its scores"
        else:
            doubtful[entry] = max(stated or 0, float(np.ceil(top)))
    if tops := form.options.max_scores:
        total = sum(doubtful.get(entry, entry.points) for entry in in_total(form))
        anchor = sum(doubtful.get(entry, entry.points) for entry in form.first_version("anchor"))
        if np.isclose(total, tops[form.options.side == "old"]) and anchor in (0, tops[-1]):
            for entry, worth in doubtful.items():
                # Scores of 0 and 1 under a heading that says 2 are weighted, or were hard to earn.
                if highest.get(entry, worth) > 1:
                    entry.max, entry.max_basis = worth, BY_MAXIMUM
    if doubtful := {entry: worth for entry, worth in doubtful.items() if entry.max is None}:
        _ask_about_worths(form, doubtful)


def _ask_about_worths(form: Form, doubtful: Mapping[Entry, float]) -> None:
    for entry, worth in doubtful.items():
        entry.open["max"] = f"its scores or its heading suggest {worth:g}"
    alike = len(set(doubtful.values())) == 1 and len(doubtful) == len(form.items)
    named = ",".join(f"{entry.item}={worth:g}" for entry, worth in doubtful.items())
    top = f"{max(doubtful.values()):g}"
    zero = any(0 in form.values(entry.column) for entry in doubtful)
    form.ask(
        f"Nothing confirms what {listed(entry.item for entry in doubtful)} should be out of.",
        ("If the scores or headings show it, give", "item_max", top if alike else named),
        (f"If {top} is a code for no answer, give", "missing", top),
        *[("If the numbers are options, give", "key")] * (not zero),
    )


def weigh_right_answers(form: Form) -> None:
    """A column of 0 and 1 that is worth more may hold right answers, and not points."""
    items = [e for e in form.having(*COUNTED) if (e.max or 0) > 1 and e.max_basis != BY_LAYOUT]
    items = [e for e in items if not e.key and not e.open and form.values(e.column) - {0} == {1}]
    for entry in items if form.options.ones == "right" else ():
        entry.max, entry.weight = 1.0, entry.points
    if items and not form.options.ones and len(form.table) >= 10:
        form.ask(
            f"Only 0 and 1 occur on {listed(e.item for e in items)}, though more was possible.",
            ("If a 1 is a right answer, which earns the whole worth, give", "ones", "right"),
            ("If it is one point, give", "ones", "point"),
        )


def check_shared_worths(forms: Sequence[Form]) -> None:
    """One name in `item_max` may fit a different item on each form, and suit only one."""
    given = forms[0].options.item_max
    if not isinstance(given, Mapping) or any("item_max" in form.options.own for form in forms):
        return
    for name, worth in given.items():
        found = [named_items(form, "item_max", name) for form in forms]
        if not all(found) or found[0][0].role == "anchor" or worth == 1:
            continue
        for form, entries in zip(forms, found, strict=True):
            tops = form.options.max_scores
            total = sum(entry.points for entry in in_total(form))
            proved = tops and np.isclose(total, tops[form.options.side == "old"])
            if not proved and all(e.key or form.highest(e.column) <= 1 for e in entries):
                for entry in entries:
                    entry.open["max"] = f"{worth:g} may have been meant for the other form"
                form.ask(
                    *(Setting("item_max"), f" names {name}, which is another item on each form."),
                    ("If this one is worth 1, give", "item_max", f"{name}=1"),
                    (f"If it is worth {worth:g}, give", "item_max", f"{name}={worth:g}"),
                )


def step_of(forms: Sequence[Form]) -> float:
    """The declared step, or else 1, unless the items' worths need another."""
    if forms[0].options.step is not None:
        return check_step(forms[0].options.step)
    items = [(form, entry) for form in forms for entry in form.having(*COUNTED)]
    hundredths = {round(entry.points * 100) for _, entry in items}
    # A weighted item's scores are multiples of its weight.
    hundredths |= {
        round(e.weight * 100) for f, e in items if (e.max or 1) > 1 and not e.number and not e.key
    }
    marks = {round(v * e.weight * 100) for f, e in items if not e.key for v in f.values(e.column)}
    step = int(np.gcd.reduce([0, *hundredths]))
    # A platform whose questions are all worth 5, and all or nothing, scores in fives.
    platform = all(form.layout in ("moodle", "canvas") for form in forms)
    if step and (step % 100 or platform) and not any(mark % step for mark in marks):
        return step / 100
    halves = platform and not any(mark % 50 for mark in marks) and any(mark % 100 for mark in marks)
    return int(np.gcd(step, 50 if halves else 100)) / 100


def maxima(forms: Sequence[Form], reached: Sequence[tuple[float, float]]) -> tuple[float, ...]:
    """The most possible on X, Y and any anchor. `reached` is what each file shows, or NaN."""
    options, names = forms[0].options, ("the new form", "the old form", "the anchor")
    links = {anchor for _, anchor in reached if not np.isnan(anchor)}
    if len(links) > 1 and options.anchor != "none":
        raise InputError(
            f"The anchor is out of {reached[0][1]:g} on the new form and {reached[1][1]:g} on the "
            "old. Both groups must have taken the same anchor: check ",
            *(
                Setting("anchor_items"),
                ", or give the items one worth with ",
                Setting("item_max"),
                ".",
            ),
        )
    known: tuple[float, ...] = (reached[0][0], reached[1][0], max(links, default=np.nan))
    known = known[:2] if options.anchor == "none" else known
    if options.max_scores is None:
        if unknown := [name for name, top in zip(names, known, strict=False) if np.isnan(top)]:
            raise InputError(
                f"Nothing shows the most that was possible on {' or '.join(unknown)}, and the "
                "highest score obtained is no proof. Give ",
                Setting("max_scores"),
                f" with the maxima in this order: {', '.join(names[: len(known)])}. If the totals "
                "are percentages, use the raw marks.",
            )
        return known
    for name, top, declared in zip(names, known, options.max_scores, strict=False):
        if abs(top - declared) > 1e-6:
            raise InputError(
                Setting("max_scores"),
                f" puts the maximum of {name} at {declared:g}, but its file makes it {top:g}. "
                "Correct that or ",
                *(Setting("anchor"), ", or say which columns are items with ", Setting("items")),
                *(" and what they are worth with ", Setting("item_max"), "."),
            )
    return options.max_scores


def stated_maxima(form: Form, declared: tuple[float, float] | None) -> tuple[float, float]:
    """What a file without items says its total and anchor are out of, with NaN where it does not.

    The sheet may say, or a heading, or a frequency table's last row if nobody reached it.
    """
    found = [np.nan, np.nan]
    for entry in form.having("total", "anchor_total") if not form.items else ():
        k, highest = int(entry.role != "total"), form.highest(entry.column)
        name, stated = split_worth(heading := form.table.names[entry.column])
        # "June/25" is a date.
        stated = None if len(name.split()) > 1 and f"{name}/" in heading else stated
        if (counts := form.cells("count")) is not None and not declared:
            listed_only = not counts.numbers()[
                form.table.columns[entry.column].numbers() == highest
            ].any()
            stated = highest if listed_only else stated
        if entry.max is None and stated and stated / 2 < highest <= stated:
            entry.max, entry.max_basis = stated, BY_HEADING
        found[k] = entry.max or np.nan
        if declared and entry.max is None:
            entry.max, entry.max_basis = declared[k], "declared by max_scores"
    return found[0], found[1]
