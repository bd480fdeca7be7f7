from tests.report.conftest import browser, browsers, open_page

__all__ = ["browser", "browsers", "open_page"]
