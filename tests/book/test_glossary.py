"""The glossary, and the links that the build makes to it."""

import re

import pytest

from book._ext import glossary, pages, signposts

LINK = re.compile(r"\{term\}`([^`]+) <([^`]+)>`")


def links(*cells, page="notebooks/any"):
    return LINK.findall("\n".join(glossary.link_first_uses(list(cells), page)))


def test_only_the_first_use_is_linked_and_the_longer_term_wins():
    assert links("Anchor\ndrift spoils anchors.", "An anchor, 3E+ and **3E**.") == [
        ("Anchor drift", "Anchor drift"),
        ("anchors", "Anchor"),
        ("3E+", "3E+"),
        ("3E", "3E"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "## The anchor",
        "`anchor` and {cite:t}`anchor`",
        "```python\nx = 1\nanchor = 2\n```",
        r"$\text{anchor}$ and $$\text{anchor}$$",
        "[the\nanchor](anchor.ipynb)",
        "```{exercise} An anchor\n:label: anchor\nGuess.\n```",
    ],
)
def test_code_maths_headings_and_links_are_left_alone(text):
    assert links(text) == []
    assert links(text, "The anchor.") == [("anchor", "Anchor")]


def test_a_word_in_another_sense_is_not_linked():
    everyday = (
        "Prior to it, the ability to pass, in the form of a reference to item bias, was in doubt. "
        "An item pool has the power of a test, by Akaike's criterion, and that is the truth. Neat."
    )
    assert links(everyday) == []
    assert links("The true score.") != links("The true score.", page="notebooks/worked_example")


def test_entries_are_in_order_and_every_pattern_has_one():
    terms = list(glossary.entries())
    assert terms == sorted(terms, key=lambda term: term.lower().replace("-", " "))
    assert set(glossary.SPELLINGS) <= set(terms)
    assert re.findall(r"`(.+?)`", glossary.index()) == terms


@pytest.mark.parametrize("page", [page for page in pages.names() if pages.is_chapter(page)])
def test_a_chapter_links_to_terms_and_notation_and_keeps_its_words(page):
    written, built = pages.notebook(page).cells, signposts.completed_chapter(page).cells
    assert "../book/notation.md" in built[0].source
    assert any(LINK.search(cell.source) for cell in built)
    for before, after in zip(written[1:], built[1:], strict=False):
        assert LINK.sub(r"\1", after.source).split() == before.source.split()
