"""A report, as a phone shows it."""

import pytest

from equate_lib.reports import Report

pytestmark = pytest.mark.site

HIDDEN = """[...document.querySelectorAll("caption, td, p, img")]
    .filter(part => part.getBoundingClientRect().right > innerWidth
        || (part.textContent && !part.offsetWidth) || part.scrollWidth > part.clientWidth + 1)
    .map(part => part.textContent)"""


@pytest.mark.parametrize("width", [390, 700])
def test_no_part_of_a_report_lies_off_the_screen(reader, exam, inputs, no_figures, tmp_path, width):
    scale = inputs / "same_exam" / "old_raw_to_scale.csv"
    Report(**exam, cut="pass=11,distinction=15", scale_table=scale).write(tmp_path)
    reader.server.replaced["report.html"] = (tmp_path / "report.html").read_text("utf-8")
    reader.open("report.html", {"width": width, "height": 800})
    assert reader.page.locator("table").count() > 10
    assert reader.page.evaluate(HIDDEN) == []
