"""Questions that only a person can answer. While one is open, a report is a draft."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from equate_lib._util.text import listed
from equate_lib.data import NeatData
from equate_lib.diagnostics.anchor_screen import AnchorScreen
from equate_lib.diagnostics.item_analysis import COUNTED, Answers
from equate_lib.diagnostics.keys import DoubtedKey
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note

# Even on a hard exam, the best candidate earns more than these shares of a form and of an item.
_LOWEST_TOP_SCORE, _LOWEST_TOP_MARK = 0.6, 0.3
# More wrong keys than this on one form are one question: whether it is the right key at all.
_MOST_SINGLE_KEYS = 4


@dataclass(frozen=True)
class Hold:
    """One question, with its evidence and remedy.

    Attributes:
        code: Its kind, as for a `Note`.
        subject: The form or item that it is about.
        reason: Why it was accepted; None while it is open.
    """

    code: str
    evidence: str
    remedy: str
    subject: tuple[str, ...]
    reason: str | None = None

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.remedy}"

    @property
    def name(self) -> str:
        """What the setting `accept` calls it. It needs no quotes in a shell or in YAML."""
        return ":".join(re.sub(r"[^\w.-]+", "_", part) for part in (self.code, *self.subject))

    @property
    def note(self) -> Note:
        return Note(self.code, self.message, "warning")


def with_reasons(holds: Iterable[Hold], accepted: Mapping[str, str]) -> tuple[Hold, ...]:
    """The holds, each with the reason given for it. A reason for no hold is refused."""
    answered = tuple(replace(hold, reason=accepted.get(hold.name)) for hold in holds)
    names = [hold.name for hold in answered]
    if idle := [name for name in accepted if name not in names]:
        raise InputError(
            Setting("accept"),
            f" names {listed(idle)}, but this exam's holds are: {listed(names, 12) or 'none'}. "
            "Correct the name, or remove it.",
        )
    return answered


def maximum_holds(data: NeatData, answers: Mapping[str, Answers]) -> Iterator[Hold]:
    scales = {"new": data.x_frequencies, "old": data.y_frequencies}
    if data.design == "neat":
        scales["anchor"] = np.add(*data.anchor_frequencies)
    for (name, counts), top in zip(scales.items(), data.max_scores, strict=False):
        if (best := np.flatnonzero(counts)[-1] * data.step) < _LOWEST_TOP_SCORE * top:
            message = (
                f"The {name}{' form' * (name != 'anchor')} is out of {top:g}, yet nobody scored "
                f"more than {best:g}."
            )
            remedy = "Check max_scores, or what the items are said to be worth."
            yield Hold("maximum_too_high", message, remedy, (name,))
    # One item's mistyped maximum is lost in the form's. If nobody earned a mark, the key is asked.
    for form, own in answers.items():
        for item, best in own.marks.max().items():
            role, top = own.sheet.role[item], own.sheet.points[item]
            if role in (*COUNTED, "credited") and 0 < best <= _LOWEST_TOP_MARK * top:
                message = (
                    f"Item {item} on the {form} form is worth {top:g}, yet nobody earned more "
                    f"than {best:g}."
                )
                remedy = "Check its item_max, or its max in the item sheet."
                yield Hold("maximum_too_high", message, remedy, (form, str(item)))


def key_holds(keys: Sequence[DoubtedKey], anchor: str) -> Iterator[Hold]:
    for form in ("new", "old"):
        own = [key for key in keys if key.form == form and key.holds]
        if len(own) > _MOST_SINGLE_KEYS:
            items = (key.item + f" ({key.option} looks right)" * bool(key.option) for key in own)
            message = f"{len(own)} items of the {form} form look wrongly keyed: {listed(items, 4)}."
            remedy = "Check that the key is this form's, and has not slipped by a place."
            yield Hold("wrong_key", message, remedy, (form,))
            continue
        for key in own:
            yield Hold("wrong_key", key.evidence, _key_remedy(key, anchor), (form, key.item))


def _key_remedy(key: DoubtedKey, anchor: str) -> str:
    """No remedy may change the old form's totals unawares, since the standard is set in them."""
    if key.form == "old":
        return (
            "Score it as it was scored for that sitting's final results, since any other change "
            "would move the standard. If they stood with this key, accept it."
        )
    if key.role == "anchor" and anchor == "external":
        return "Mend the key, or withdraw the item from both forms in an item sheet."
    twin = ", and there give it the role scored on the old form" * (key.role == "anchor")
    return f"Mend the key, or withdraw or credit the item in an item sheet{twin}."


def anchor_holds(screen: AnchorScreen, set_aside: Sequence[str]) -> Iterator[Hold]:
    """The outlying anchor items that the method still trusts."""
    for item in screen.flagged:
        if item not in set_aside:
            row = screen.to_frame().loc[item]
            message = (
                f"Anchor item {item} is far out of line with the others ({row.p_x:.0%} right on "
                f"the new form, {row.p_y:.0%} on the old), and this method cannot set it aside."
            )
            remedy = "Name it in drop_items, or use the default method."
            yield Hold("anchor_outlier", message, remedy, (item,))
