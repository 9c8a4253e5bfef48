"""One progress bar for all long work."""

from tqdm import tqdm

_DELAY_SECONDS = 2.0


def progress_bar(total: int, description: str, show: bool | None = None) -> tqdm:
    """A bar on standard error. By default it appears in a terminal, once the work proves long."""
    disable = None if show is None else not show
    delay = 0 if show else _DELAY_SECONDS
    return tqdm(total=total, desc=description, disable=disable, delay=delay, leave=False)
