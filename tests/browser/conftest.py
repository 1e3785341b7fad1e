import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from fitcontext_service.cli import main


@pytest.fixture(scope="session")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "no Chromium: run tests/browser/install-tools.sh, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def open_report(browser, tmp_path, monkeypatch):
    """Replays, and opens the report. The test fails if the page asks for anything, logs anything or throws."""
    monkeypatch.chdir(tmp_path)
    page, report = browser.new_page(viewport={"width": 1280, "height": 1400}, offline=True), tmp_path / "report.html"
    requests, noise = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error.stack))

    def open_it(*args):
        assert main(["replay", *map(str, args), "--html", str(report)]) == 0
        page.goto(report.as_uri())
        return page

    yield open_it
    page.close()
    assert (requests, noise) == ([report.as_uri()], [])
