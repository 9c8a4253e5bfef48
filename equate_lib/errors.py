"""The library's exceptions. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self


class Setting(NamedTuple):
    """A setting that a message names, with its value as it would be typed, if it has one."""

    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class EquatingError(ValueError):
    """Base class of every error that the library raises on purpose.

    The message is given in pieces, so that the command line can spell its settings as flags.

    Attributes:
        form: "new" or "old", if the fault lies with one form.
        method: The name of the method that failed, if one did.

    >>> from equate_lib.errors import Setting
    >>> error = EquatingError("Say ", Setting("anchor", "internal"), ".")
    >>> str(error), error.settings[0].name
    ('Say anchor=internal.', 'anchor')
    """

    def __init__(
        self, *pieces: str | Setting, form: str | None = None, method: str | None = None
    ) -> None:
        super().__init__(*pieces)
        self.form, self.method = form, method

    @property
    def settings(self) -> tuple[Setting, ...]:
        """The settings that the message names, each with a `name` and a `value`."""
        return tuple(piece for piece in self.args if isinstance(piece, Setting))

    def _spelled(self, spell: Callable[[Setting], str | Setting]) -> list[str | Setting]:
        return [spell(piece) if isinstance(piece, Setting) else piece for piece in self.args]

    def text(self, spell: Callable[[Setting], str] = str) -> str:
        """The message, with each setting as `spell` writes it."""
        return "".join(map(str, self._spelled(spell)))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same error for a caller who knows the settings by other names."""
        pieces = self._spelled(lambda s: Setting(names.get(s.name, s.name), s.value))
        return type(self)(*pieces, form=self.form, method=self.method)

    def __str__(self) -> str:
        return self.text()


class InputError(EquatingError):
    """The data, a file or an option cannot be used as given."""


class FitError(EquatingError):
    """The input is valid, but the model or method has no answer for it."""
