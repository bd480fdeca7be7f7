import shutil
from functools import cache

import pytest

# Firefox looks up no host, and fetches nothing in the background. Playwright loses track of a page that it caches.
_FIREFOX = {
    "browser.sessionhistory.max_total_viewers": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browsers(downloads):
    """Gives the system's own "chromium" or "firefox", each started once."""
    from playwright.sync_api import sync_playwright

    @cache
    def start(name):
        commands = (
            ["firefox-esr", "firefox"] if name == "firefox" else ["chromium", "chromium-browser", "google-chrome"]
        )
        path = next(filter(None, map(shutil.which, commands)), None)
        assert path, f"these tests need {name} on the PATH"
        paths = {"executable_path": path, "downloads_path": downloads}
        if name == "firefox":
            return playwright.firefox.launch(channel="moz-firefox", **paths, firefox_user_prefs=_FIREFOX)
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        return playwright.chromium.launch(**paths, args=flags)

    with sync_playwright() as playwright:
        yield start


@pytest.fixture
def browser(browsers):
    return browsers("chromium")


@pytest.fixture
def open_page(browser):
    """Opens a file offline. A script error, or a request for anything but a local page, fails the test."""
    problems = []
    contexts = []

    def note_request(request):
        if not (request.url.startswith("file:") and request.is_navigation_request()):
            problems.append(request.url)

    def visit(path, width=1280, **options):
        contexts.append(browser.new_context(offline=True, viewport={"width": width, "height": 844}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("request", note_request)
        page.goto(path.as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert problems == []
