"""A browser for the built book. It reaches one loopback server, and other hosts are blocked."""

import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import Error, sync_playwright

HERE = Path(__file__).parent
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 664}
# GitHub Pages serves a book below the root, where a link that starts with / breaks.
PREFIX = "/equating/"
# Under this policy the browser refuses, unsent, any request beyond the server. Intercepting the
# requests would do the same, but turns off the cache and doubles the time.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
RECORD_BLOCKED = """window.blocked = [];
    addEventListener("securitypolicyviolation", event => blocked.push(event.blockedURI))"""


@contextmanager
def serve(folder):
    """Serve a folder. `replaced` holds stand-ins for files, and `asked` lists the requests."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            path = self.path.partition("?")[0].removeprefix(PREFIX)
            if not self.path.startswith(PREFIX):
                self.send_error(404)
            elif path in server.replaced:
                self.send_response(200)
                self.send_header("Content-Type", self.guess_type(path))
                self.end_headers()
                self.wfile.write(server.replaced[path].encode())
            else:
                self.path = f"/{path}"
                super().do_GET()

        def end_headers(self):
            self.send_header("Content-Security-Policy", POLICY)
            self.send_header("Cache-Control", "no-store" if ".html" in self.path else "max-age=600")
            super().end_headers()

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *a: Handler(*a, directory=folder))
    server.asked, server.replaced = [], {}
    server.url = f"http://127.0.0.1:{server.server_port}{PREFIX}"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@dataclass
class Visit:
    faults: dict[str, list[str]]
    links: list[str]
    ids: set[str]
    formulas: int
    explorers: list[str]


class Reader:
    """One browser tab on the book."""

    def __init__(self, browser, folder, server):
        self.folder, self.server = folder, server
        self.page = browser.new_page(viewport=DESKTOP, reduced_motion="reduce")
        self.page.add_init_script(RECORD_BLOCKED)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("response", self._answered)
        self.errors, self.missing = [], []

    def _answered(self, response):
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self.missing.append(response.url)

    def open(self, path, viewport=DESKTOP):
        self.errors, self.missing = [], []
        self.page.set_viewport_size(viewport)
        self.page.goto(path if "://" in path else self.server.url + path)

    def add(self, path, addition):
        """Serve a page with more HTML at the end of its article."""
        html = (self.folder / path).read_text(encoding="utf-8")
        self.server.replaced[path] = html.replace("</article>", f"{addition}</article>")

    def visit(self, path):
        """Load a page at a phone's width, where it has least room, and list what is wrong."""
        self.open(path, PHONE)
        found = self.page.evaluate((HERE / "inspect.js").read_text(encoding="utf-8"))
        figures = self.page.locator("figure.explorer").all()
        faults = found["faults"] | {
            "dead explorer": [fault for figure in figures for fault in self._operate(figure)],
            "request to another host": self.page.evaluate("blocked"),
            "missing file": self.missing,
            "script error": self.errors,
        }
        names = [figure.get_attribute("data-explorer") for figure in figures]
        return Visit(faults, found["links"], set(found["ids"]), found["formulas"], names)

    def _operate(self, figure):
        """Tab through an explorer's controls; a key press on each must redraw the chart."""
        name, controls = figure.get_attribute("data-explorer"), figure.locator("input, select")
        if not controls.count():
            return [f"{name} has no controls"]
        drawn = """figure => [...figure.querySelectorAll(".explorer-chart polyline")]
            .map(line => line.getAttribute("points")).join()"""
        reached = "input => input === document.activeElement && input.labels.length && input.type"
        controls.first.focus()
        # The slider, the list, and the first of the tick boxes.
        for position, control in enumerate(controls.all()[:3]):
            if not (kind := control.evaluate(reached)):
                return [f"{name}: Tab does not reach control {position}, or it has no label"]
            before = figure.evaluate(drawn)
            keys = {"checkbox": "Space", "range": "ArrowRight"}
            self.page.keyboard.press(keys.get(kind, "ArrowDown"))
            after = figure.evaluate(drawn)
            if after == before or "NaN" in after:
                return [f"{name}: control {position} does not redraw the chart"]
            self.page.keyboard.press("Tab")
        return []

    def broken_links(self, visits):
        """Links to files that are not there, or to anchors that a visited page lacks."""
        broken = []
        origin = self.server.url.removesuffix(PREFIX)
        for path, visit in visits.items():
            for link in visit.links:
                if link.startswith(f"{origin}/"):
                    target, anchor = map(unquote, urldefrag(link.removeprefix(self.server.url)))
                    target = target.partition("?")[0]
                    absent = anchor and target in visits and anchor not in visits[target].ids
                    if absent or not (self.folder / target).is_file():
                        broken.append(f"{path}: {link.removeprefix(origin)}")
        return broken

    def search(self, words):
        """The pages found by typing into the search box of the front page, best first."""
        self.open("book/index.html")
        self.page.keyboard.press("Control+k")
        self.page.locator("input[type=search]:visible").fill(words)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url("**/search.html?*")
        self.page.locator(".search-summary:not(:empty)").wait_for()
        links = self.page.locator("ul.search a").evaluate_all("all => all.map(a => a.pathname)")
        return [link.removeprefix(PREFIX) for link in links]

    def phone_menu_reaches(self, title, *, patience=10_000):
        """Whether the menu starts closed, opens on a tap, and has a working link by this title."""
        self.open("book/index.html", PHONE)
        link = self.page.locator(".bd-sidebar-primary").get_by_role("link", name=title, exact=True)
        if link.is_visible():
            return False
        try:
            self.page.locator(".bd-header-article .primary-toggle").click(timeout=patience)
            link.click(timeout=patience)
        except Error:
            return False
        self.page.wait_for_url(lambda url: not url.endswith("book/index.html"))
        return self.page.locator("article h1").inner_text().startswith(title)


@pytest.fixture(scope="session")
def built(request):
    folder = Path(os.environ.get("EQUATE_LIB_SITE") or HERE.parents[1] / "_build" / "html")
    if not (folder / "index.html").is_file():
        stop = pytest.fail if request.config.option.markexpr == "site" else pytest.skip
        stop(f"There is no book in {folder}. Run: python tasks.py book")
    return folder


@pytest.fixture(scope="session")
def tab(built):
    installed = next(filter(None, map(shutil.which, BROWSERS)), None)
    browser = os.environ.get("EQUATE_LIB_BROWSER") or installed
    # No name resolves, which also stops redirects and the browser's own background requests.
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, serve(built) as server:
        chromium = playwright.chromium.launch(
            executable_path=browser, args=[*offline, "--disable-gpu"]
        )
        yield Reader(chromium, built, server)


@pytest.fixture
def reader(tab):
    """The session's tab, put right after a test that spoils a page or darkens the theme."""
    yield tab
    tab.server.replaced.clear()
    tab.page.emulate_media(color_scheme="light")


@pytest.fixture
def other_host(tmp_path):
    """A second loopback server, standing in for a host that the book must not call."""
    with serve(tmp_path) as server:
        yield server
