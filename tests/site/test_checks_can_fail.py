"""Each check of the site, shown a real page that has been broken on purpose."""

import re
from zlib import crc32

import pytest

pytestmark = pytest.mark.site

PAGE = "book/notation.html"


def spoil_script(reader, page, script, working, broken):
    """Point a page at an altered script, under a name that the browser has not cached."""
    source = (reader.folder / script).read_text(encoding="utf-8")
    assert working in source
    altered = f"{script}.{crc32(broken.encode())}.js"
    html = (reader.folder / page).read_text(encoding="utf-8")
    reader.server.replaced[page] = html.replace(script, altered)
    reader.server.replaced[altered] = source.replace(working, broken)


def test_each_fault_on_a_page_is_found(reader):
    reader.add(
        PAGE,
        r"""<section><span class="math">\(x^1^2\)</span> <span class="math">\(\nosuch\)</span>
        <p>left as $x_1$</p> <p>{cite:t}`kolen2014`</p>
        <img src="absent.png" alt="A lost figure"> <img src="../_static/file.png" alt="file.png">
        <script>undefinedFunction()</script> <div style="width: 900px">wide</div></section>""",
    )
    faults = reader.visit(PAGE).faults
    assert {kind: len(cases) for kind, cases in faults.items() if cases} == {
        "unrendered maths": 3,
        "unrendered markup": 1,
        "missing alt text": 1,
        "missing file": 1,
        "script error": 1,
        "wider than a phone": 1,
    }


def test_what_cannot_be_fitted_is_found(reader):
    long = "x" * 80
    reader.add(
        PAGE,
        rf"""<section><div class="math">\[\frac{{{long}}}{{2}}\]</div>
        <div style="overflow: hidden">{long}</div></section>""",
    )
    assert len(reader.visit(PAGE).faults["cut at the edge"]) == 2


def test_overflow_and_dead_figures_are_found_when_the_scripts_are_missing(reader):
    page = "notebooks/why_equate.html"
    html = (reader.folder / page).read_text(encoding="utf-8")
    reader.server.replaced[page] = re.sub(r"(fitting|navigation)\.js", "absent.js", html)
    faults = reader.visit(page).faults
    assert len(faults["cut at the edge"]) >= 2
    assert faults["scrolls with no cue"]
    assert faults["figure does not open"]


def test_maths_is_found_unrendered_when_mathjax_does_not_load(reader):
    html = (reader.folder / PAGE).read_text(encoding="utf-8")
    reader.server.replaced[PAGE] = html.replace("tex-chtml.js", "absent.js")
    assert reader.visit(PAGE).faults["unrendered maths"]


def test_broken_links_and_anchors_are_found(reader):
    bad = ["absent.html", "#no-such-anchor", "/book/index.html"]
    reader.add(PAGE, "".join(f'<a href="{href}">link</a>' for href in [*bad, "#notation"]))
    assert reader.broken_links({PAGE: reader.visit(PAGE)}) == [
        f"{PAGE}: /equating/book/absent.html",
        f"{PAGE}: /equating/{PAGE}#no-such-anchor",
        f"{PAGE}: /book/index.html",
    ]


def test_a_request_to_another_host_is_found_and_never_sent(reader, other_host):
    script = f"{other_host.url}library.js"
    reader.add(PAGE, f'<script src="{script}"></script>')
    assert reader.visit(PAGE).faults["request to another host"] == [script]
    assert other_host.asked == []


@pytest.mark.parametrize(
    ("working", "broken", "fault"),
    [
        ('"DOMContentLoaded"', '"never"', "has no controls"),
        ('addEventListener("input"', 'addEventListener("never"', "does not redraw"),
        ('html("select", { id }', 'html("select", { id, tabindex: -1 }', "Tab does not reach"),
    ],
)
def test_a_dead_explorer_is_found(reader, working, broken, fault):
    spoil_script(reader, "book/explorers.html", "_static/explorers.js", working, broken)
    found = reader.visit("book/explorers.html").faults["dead explorer"]
    assert len(found) == 3
    assert all(fault in each for each in found)


def test_a_search_with_a_spoilt_index_finds_nothing(reader):
    spoil_script(reader, "search.html", "searchindex.js", "counterbalanc", "zzz")
    assert reader.search("counterbalancing") == []


def test_a_phone_menu_that_stays_shut_is_found(reader):
    reader.add("book/index.html", "<style>.bd-sidebar-primary { display: none }</style>")
    assert not reader.phone_menu_reaches("Glossary", patience=500)
