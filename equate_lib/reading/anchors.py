"""Which items are the anchor, and which item of one form is which of the other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from equate_lib._util.text import listed
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.columns import pick
from equate_lib.reading.headings import family, is_anchor_item, same, stem, words
from equate_lib.reading.sources import naming
from equate_lib.settings.reading import FileOptions

_HOW = (
    "List them with anchor_items=, by name or position, as in anchor_items=3,6,9. If they differ "
    "between the forms, give new_anchor_items= and old_anchor_items= in matching order."
)


class UnknownAnchor(InputError):
    """Neither the options nor the names say which items are the anchor."""


@dataclass(frozen=True)
class Items:
    """What one file says of its items.

    Attributes:
        positional: Whether the names only count the items.
        ordered: Whether the file gives the items an order.
    """

    file: str
    names: Sequence[str]
    options: FileOptions
    positional: bool = False
    ordered: bool = True

    def chosen(self, wanted: Sequence[str]) -> list[str]:
        with naming(self.file):
            try:
                found = [self.names[j] for j in pick(self.names, wanted, "anchor_items")]
            except InputError as error:
                raise InputError(
                    f"{error} To name them form by form, give new_anchor_items= and "
                    "old_anchor_items=."
                ) from None
            by_position = any(part[:1].isdigit() for part in wanted) and not found[0][:1].isdigit()
            if by_position and not self.ordered and len(set(map(stem, self.names))) > 1:
                raise InputError(
                    "A long file has no item order, so give its anchor items by name with "
                    f"{self.options.side}_anchor_items=. Its items are {listed(self.names)}."
                    f"{_hint(self)}"
                )
        if not found:
            raise InputError(f"anchor_items= is empty. {_HOW}")
        return found


def anchor_of_one(items: Items, top: float, notes: list[Note]) -> list[str]:
    """The anchor items of a form whose partner has only scores, with an anchor out of `top`."""
    if items.options.anchor_items is not None:
        return items.chosen(items.options.anchor_items)
    if named := [name for name in items.names if is_anchor_item(name)]:
        return named
    rare = _set_apart(items)
    # A beside B may be a section of the paper.
    letters = {family(name) for name in items.names}
    if rare and len(rare) == top and family(rare[0]) in ("a", "v") and "b" not in letters:
        message = (
            f"Form {items.options.letter}: {listed(rare)} were taken for the anchor, because of "
            f"their names and because the other file's anchor is out of {top:g}. Confirm or "
            "correct this with anchor_items=."
        )
        notes.append(Note("anchor_inferred", message, "warning"))
        return rare
    raise UnknownAnchor(
        f"{items.file}: Nothing shows which of its items are the anchor, because the other file "
        f"has no items to compare. List them with anchor_items=, by name or position.{_hint(items)}"
    )


def _set_apart(items: Items) -> list[str]:
    """The fewer items, if the names are of two kinds."""
    (_, most), *others = Counter(map(stem, items.names)).most_common()
    if len(others) != 1 or not 1 < others[0][1] < most:
        return []
    return [name for name in items.names if stem(name) == others[0][0]]


def _hint(items: Items, where: str = "") -> str:
    if not (rare := _set_apart(items)) or (where and not items.ordered):
        return ""
    asked = [str(items.names.index(name) + 1) for name in rare] if items.ordered else rare
    return f" If they are {listed(rare)}{where}, give anchor_items={','.join(asked)}."


def anchor_of_both(new: Items, old: Items, notes: list[Note]) -> dict[str, str]:
    """For each anchor item on the new form, its name on the old."""
    on_old = {same(name): name for name in old.names}
    shared = {name: on_old[same(name)] for name in new.names if same(name) in on_old}
    doubt = _doubt(new, old, shared)
    x, y = new.options.anchor_items, old.options.anchor_items
    if x is None and y is None:
        if not doubt:
            return shared
        hint = ""
        if new.positional != old.positional:
            hint = _hint(old if new.positional else new, ", in the same places on both forms")
        raise UnknownAnchor(f"{doubt}, so the names do not tell which are the anchor. {_HOW}{hint}")
    if x is None or y is None:
        known, other = (new, old) if y is None else (old, new)
        names = known.chosen(x or y or ())
        if doubt:
            raise InputError(
                f"{doubt}, so give {other.options.side}_anchor_items= too, in matching order."
            )
        x = y = tuple(names)
    elif x == y and not doubt and new.ordered != old.ordered:
        # Positions are counted in the file that has an order, and the long one follows by name.
        x = y = tuple((new if new.ordered else old).chosen(x))
    on_x, on_y = new.chosen(x), old.chosen(y)
    if len(on_x) != len(on_y):
        raise InputError(
            f"The anchor has {len(on_x)} items on the new form and {len(on_y)} on the old. List "
            "the same items for both, in matching order."
        )
    if x == y and {shared.get(name) for name in on_x} == set(on_y):
        return {name: shared[name] for name in on_x}
    pairs = dict(zip(on_x, on_y, strict=True))
    if doubt:
        return pairs
    for own, twin in pairs.items():
        if x == y and shared.get(own) != twin and (own in shared or twin in shared.values()):
            raise InputError(
                f"anchor_items= pairs {own} on the new form with {twin} on the old, though the "
                "forms' names suggest other pairs. Leave it out to pair the items by name, or "
                "give new_anchor_items= and old_anchor_items= in matching order."
            )
    unused = [name for name in shared if name not in pairs]
    if unused and (strangers := [name for name in pairs if name not in shared]):
        message = (
            f"The anchor has {listed(strangers)}, named differently on the old form, but not "
            f"{listed(unused)}, named alike on both. Check anchor_items=: positions count items "
            "only."
        )
        notes.append(Note("anchor_against_names", message, "warning"))
    return pairs


def _doubt(new: Items, old: Items, shared: dict[str, str]) -> str | None:
    """Why equal names are no evidence of equal items, if they are not."""
    for items in (new, old):
        if items.positional:
            return f"{items.file} names its items by position"
    on_old = {_loosely(name): name for name in old.names if name not in shared.values()}
    for name in new.names:
        if name not in shared and (twin := on_old.get(_loosely(name))):
            return f"The new form's {name} and the old form's {twin} are spelt nearly alike"
    if not shared:
        return "The two forms share no item name"
    if len(shared) in (len(new.names), len(old.names)):
        return "Every item of one form has a namesake on the other"
    if len(shared) > 0.8 * min(len(new.names), len(old.names)):
        # Numbers from 1 count the places on a paper; an item bank's do not.
        from_one = any(_loosely(name).endswith(" 1") for name in shared)
        if from_one or len(set(map(stem, (*new.names, *old.names)))) == 1:
            return "Nearly all items of both forms have the same numbered names"
    return None


def _loosely(name: str) -> str:
    """
    >>> _loosely("Q_01") == _loosely("q1")
    True
    """
    return " ".join(word.lstrip("0") or "0" for word in words(name))
