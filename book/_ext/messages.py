"""The manual's page of messages. The library's source gives each code and its kind, and
messages.toml its meaning and remedy."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

from equate_lib._util.resources import bundled

MARKER = "<!-- The messages are listed here from the library's source. -->"
# The calls that make a message: which argument is its code, and its kind unless a level follows.
_MAKERS = {
    "Hold": (0, "hold"),
    "Note": (0, "remark"),
    "note": (0, "remark"),
    "note_where": (1, "finding"),
    "Finding": (6, "finding or remark"),
}
_LEVELS = {"'warning'": "finding", "'info'": "remark"}


def entries() -> dict[str, dict[str, list[str]]]:
    """By heading and code: the meaning and, if anything is to be done, the remedy."""
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def kinds() -> dict[str, set[str]]:
    """Each code that the library spells out, or the start of one followed by *, with its kinds."""
    found = defaultdict(set)
    for path in bundled("equate_lib").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if not isinstance(call, ast.Call):
                continue
            maker = getattr(call.func, "id", getattr(call.func, "attr", ""))
            if maker in _MAKERS and len(call.args) > _MAKERS[maker][0]:
                at, kind = _MAKERS[maker]
                if maker != "Hold" and len(call.args) > at + 2:
                    kind = _LEVELS.get(ast.unparse(call.args[at + 2]), "finding or remark")
                for code in _spelt(call.args[at]):
                    found[code].update(kind.split(" or "))
    return found


def _spelt(code: ast.expr) -> list[str]:
    match code:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]):
            return [f"{start}*"]
        case ast.IfExp():
            return _spelt(code.body) + _spelt(code.orelse)
    return []


def page() -> str:
    known, parts = kinds(), []
    for heading, codes in entries().items():
        parts.append(f"## {heading}")
        for code, (meaning, *remedy) in sorted(codes.items()):
            kind = " or ".join(sorted(known.get(code, ("finding", "remark"))))
            advice = "".join(f" **What to do:** {text}" for text in remedy)
            parts.append(f"`{code}` ({kind})\n: {meaning}{advice}")
    return "\n\n".join(parts)
