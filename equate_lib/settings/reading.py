"""The settings for reading, shared out to the new and the old form's file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from equate_lib.errors import InputError, Setting
from equate_lib.settings.table import READING, SIDES, Reading, parsed


@dataclass(frozen=True)
class FileOptions(Reading):
    """The settings as they apply to one of the two files. `own` were given for it alone."""

    side: str = "new"
    own: frozenset[str] = frozenset()

    @classmethod
    def for_both(cls, given: Mapping[str, Any]) -> tuple[Self, Self]:
        """Check the keywords of `read_exam`, and share them out."""
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(pairs := given.get("anchor_items"), Mapping):
            del given["anchor_items"]
            given = {"new_anchor_items": [*pairs], "old_anchor_items": [*pairs.values()]} | given
        values = parsed(given, READING, "for reading files")
        if "anchor" not in values:
            raise InputError(
                "Say whether the anchor counts toward the total: ",
                *(Setting("anchor", "internal"), " if it does, "),
                *(Setting("anchor", "external"), " if not."),
            )

        scales = ["the new form", "the old form", "the anchor"][: 2 + (values["anchor"] != "none")]
        if len(values.get("max_scores", scales)) != len(scales):
            cause = f" must be {len(scales)} numbers, for {', '.join(scales)}."
            raise InputError(Setting("max_scores"), cause)

        def of(side: str | None) -> dict[str, Any]:
            return {READING[n].plain_name: v for n, v in values.items() if READING[n].side == side}

        new, old = (cls(**of(None) | of(s), side=s, own=frozenset(of(s))) for s in SIDES)
        return new, old

    def as_given(self, name: str) -> Setting:
        """A setting as the user spelt it."""
        return Setting(f"{self.side}_{name}" if name in self.own else name)

    @property
    def letter(self) -> str:
        return "X" if self.side == "new" else "Y"
