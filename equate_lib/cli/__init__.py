"""The command `equate-lib`. Results go to standard output, and messages to standard error."""

from collections.abc import Sequence

from equate_lib.cli import statuses

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        # Loading takes long enough for somebody to press Ctrl-C.
        from equate_lib.cli.running import run
    except KeyboardInterrupt:
        return statuses.INTERRUPTED
    return run(argv)
