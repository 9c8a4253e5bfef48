"""The command's exit statuses."""

FAILED, MISUSED, HELD, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141
