"""Running a command, so that whatever goes wrong ends in a message and an exit status."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

from equate_lib.cli import commands, statuses
from equate_lib.errors import EquatingError
from equate_lib.reports.folders import STOP_SIGNALS


def run(argv: Sequence[str] | None) -> int:
    try:
        with _stopping_tidily():
            status = _dispatch(argv)
            sys.stdout.flush()
            return status
    except BrokenPipeError:
        return statuses.PIPE_CLOSED
    except KeyboardInterrupt:
        commands.say("equate-lib: interrupted.")
        return statuses.INTERRUPTED
    except EquatingError as error:
        commands.say(f"equate-lib: error: {error}")
        return statuses.FAILED
    except Exception as error:
        if os.environ.get("EQUATE_LIB_DEBUG"):
            raise
        commands.say(f"equate-lib: error: {_explained(error)}")
        return statuses.FAILED
    finally:
        _discard_unwritable_output()


def _discard_unwritable_output() -> None:
    """Python would otherwise try to write it again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(argv: Sequence[str] | None) -> int:
    # Click's own `main` would choose the statuses for Ctrl-C and a closed pipe.
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with commands.program.make_context("equate-lib", words) as context:
            return commands.program.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        error.show()
        return statuses.MISUSED


def _explained(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ".")
    if isinstance(error, MemoryError):
        return "There is not enough memory. Ask for fewer replications, or use smaller files."
    first_line = str(error).partition("\n")[0]
    return (
        f"{type(error).__name__}: {first_line}\nThis is a fault in equate-lib. To see where it "
        "arose, set the environment variable EQUATE_LIB_DEBUG to 1 and run the command again."
    )


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Treat termination or a closed terminal like Ctrl-C, which clears drafts and kernels away."""
    with ExitStack() as stack:
        for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            # Under nohup, a closed terminal must still be ignored.
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
