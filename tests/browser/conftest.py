"""Tests in a real headless Chromium. `.ci/browser` installs it and runs them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from lab import PATIENCE_SECONDS, Lab
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "install Debian's chromium"
    with sync_playwright() as playwright:
        # It can reach nothing but loopback.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[rules])


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture
def errors() -> list[str]:
    """The console's errors. A test that expects some checks them, and clears the list."""
    return []


@pytest.fixture
def page(browser: Browser, errors: list[str], lab: Lab) -> Iterator[Page]:
    """It needs `lab` so that it closes first, and never polls a server that is gone."""

    def note(message: ConsoleMessage) -> None:
        if message.type == "error":
            errors.append(message.text)

    page = browser.new_page()
    page.set_default_timeout(1000 * PATIENCE_SECONDS)
    page.on("console", note)
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.context.close()
    assert errors == []
