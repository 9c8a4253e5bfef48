"""A report as HTML: one file that needs no other, and holds no script."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from equate_lib._util.resources import bundled
from equate_lib._util.text import public
from equate_lib.reports.blocks import Block, Heading, Table, Text

# These classes keep Jupyter from reading a user's dollar signs as mathematics.
_CLASSES = "equate-report tex2jax_ignore mathjax_ignore"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True, repr=False)
class Section:
    """Some of a report's blocks, as a notebook shows them."""

    blocks: tuple[Block, ...]

    def _repr_html_(self) -> str:
        if not self.blocks:
            return ""
        return f'<style>{_stylesheet()}</style><div class="{_CLASSES}">{_body(self.blocks)}</div>'

    def __repr__(self) -> str:
        prose = (block for block in self.blocks if isinstance(block, Heading | Text))
        return public("\n".join(f"{getattr(b, 'lead', '')} {b.text}".strip() for b in prose))


def page(title: str, blocks: Iterable[Block]) -> str:
    """The whole report."""
    return f"""<!DOCTYPE html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{_text(title)}</title>
<style>{_stylesheet()}</style>
</head>
<body>
<main class="{_CLASSES}">
{_body(blocks)}
</main>
</body>
</html>
"""


def _stylesheet() -> str:
    return bundled("notebooks", "templates", "report.css").read_text(encoding="utf-8")


def _text(text: str) -> str:
    return escape(public(text))


def _body(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        new_page = ' class="new-page"' if block.new_page else ""
        return f"<h{block.level}{new_page}>{_text(block.text)}</h{block.level}>"
    if isinstance(block, Text):
        lead = f"<strong>{_text(block.lead)}</strong> " if block.lead else ""
        tag = "pre" if block.style == "code" else "p"
        return f'<{tag} class="{block.style}">{lead}{_text(block.text)}</{tag}>'
    if isinstance(block, Table):
        return _table(block)
    source = f"data:image/png;base64,{b64encode(block.png).decode()}"
    return (
        f'<figure><img alt="{_text(block.alt)}" src="{source}">'
        f"<figcaption>{_text(block.caption)}</figcaption></figure>"
    )


def _table(table: Table) -> str:
    classes = [' class="number"' if numeric else "" for numeric in table.numeric]

    def cells(texts: Iterable[str], tag: str, scope: str = "") -> str:
        pairs = zip(classes, texts, strict=True)
        return "".join(f"<{tag}{scope}{kind}>{_text(text)}</{tag}>" for kind, text in pairs)

    rows = "\n".join(
        ('<tr class="marked">' if i in table.marked else "<tr>") + cells(row, "td") + "</tr>"
        for i, row in enumerate(table.rows)
    )
    header = cells(table.header, "th", ' scope="col"')
    caption = f"<caption>{_text(table.caption)}</caption>" if table.caption else ""
    kind = "form" if table.form else "long" if len(table.rows) > 20 else "short"
    return (
        f'<div class="scroll"><table class="{kind}">{caption}\n'
        f"<thead><tr>{header}</tr></thead>\n<tbody>\n{rows}\n</tbody></table></div>"
    )
