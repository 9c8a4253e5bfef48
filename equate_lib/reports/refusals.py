"""Carrying an error, with its fields, out of the report's kernel; papermill brings only text."""

import json
from pathlib import Path
from typing import Any

from equate_lib import errors

_FILE = "refusal.json"


def load_ipython_extension(shell: Any) -> None:
    """Have the kernel leave any error of ours in its working folder."""

    def record(result: Any) -> None:
        if isinstance(error := result.error_in_exec, errors.EquatingError):
            kind = "FitError" if isinstance(error, errors.FitError) else "InputError"
            fields = {"form": error.form, "method": error.method}
            Path(_FILE).write_text(json.dumps([kind, error.args, fields]))

    shell.events.register("post_run_cell", record)


def recorded(workspace: Path) -> errors.EquatingError | None:
    if not (workspace / _FILE).exists():
        return None
    kind, pieces, fields = json.loads((workspace / _FILE).read_text())
    pieces = [piece if isinstance(piece, str) else errors.Setting(*piece) for piece in pieces]
    return getattr(errors, kind)(*pieces, **fields)
