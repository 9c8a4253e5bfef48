"""One progress bar for all long work."""

import sys
from typing import Any, Self

_DELAY_SECONDS = 2.0


class _NoBar:
    """Stands in where no bar would show, since loading tqdm slows a short command."""

    n = 0

    def update(self, done: int) -> None:
        self.n += done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None


def progress_bar(total: int, description: str, show: bool | None = None) -> Any:
    """A bar on standard error. By default it appears in a terminal, once the work proves long."""
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (in_terminal if show is None else show):
        return _NoBar()
    from tqdm import tqdm

    delay = 0 if show else _DELAY_SECONDS
    return tqdm(total=total, desc=description, file=sys.stderr, delay=delay, leave=False)
