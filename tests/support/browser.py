"""Headless browsers, for pages that are opened as files. No host name resolves in them.

A test module takes the fixture with `browser = support.browser.browser`.
It is Chromium; with DWARVES_BROWSER=firefox, it is Firefox, which needs geckodriver on the PATH.
"""

import atexit
import contextlib
import functools
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService

# A phone, a small laptop and a common one.
WIDTHS = [390, 1024, 1280]
# Chromium's sandbox does not start as root, nor in most containers.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
         "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-smooth-scrolling"]
SETTLE = """const done = arguments[0];
    const check = () => document.body.getAttribute("aria-busy") === "true" ? setTimeout(check, 10)
        : requestAnimationFrame(() => setTimeout(done));
    check();"""
# Text is cut off if a box that cannot be scrolled hides part of it, or if it lies beyond the page's edge.
CUT_OFF = """return [...document.querySelectorAll(arguments[0])].filter(each => {
        if (!each.checkVisibility() || !each.textContent.trim()) return false;
        const range = document.createRange();
        range.selectNodeContents(each);
        const text = range.getBoundingClientRect();
        for (let box = each; box; box = box.parentElement) {
            const overflow = getComputedStyle(box).overflowX, edges = box.getBoundingClientRect();
            if (["auto", "scroll"].includes(overflow)) return false;
            if (overflow !== "visible" && (text.right > edges.right + 1 || text.left < edges.left - 1)) return true;
        }
        return text.right > document.documentElement.clientWidth + 1;
    }).map(each => each.textContent)"""


class Pages:
    """Short ways to what tests mostly ask of a browser's driver."""

    def settle(self):
        """Wait until the page has its data, and has drawn it."""
        self.execute_async_script(SETTLE)

    def open(self, path, fragment=""):
        address = Path(path).resolve().as_uri()
        if self.current_url.partition("#")[0] == address:
            self.get("about:blank")
        self.get(address + fragment)
        self.settle()

    def reload(self):
        self.refresh()
        self.settle()

    def one(self, selector):
        return self.find_element("css selector", selector)

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def press(self, *keys):
        """Type, and wait until the page has answered. An element's send_keys() may return before it has."""
        for key in keys:
            webdriver.ActionChains(self).send_keys(key).perform()
            self.settle()

    def click(self, selector, index=0):
        self.execute_script("document.querySelectorAll(arguments[0])[arguments[1]].scrollIntoView({block: 'center'})",
                            selector, index)
        self.all(selector)[index].click()
        self.settle()

    def type_into(self, selector, text):
        self.click(selector)
        self.execute_script("document.activeElement.select()")
        self.press(text)

    def texts(self, selector):
        """The text of each visible element that matches, with its white space squeezed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter(each => each.checkVisibility()).map(each => each.innerText ?? each.textContent)"""
        found = self.execute_script(script, selector)
        return [" ".join(text.split()) for text in found]

    def cut_off(self, selector):
        """The texts of the elements that cannot be read in full, even by scrolling a box."""
        return self.execute_script(CUT_OFF, selector)

    def is_dark(self):
        script = "return getComputedStyle(document.body).backgroundColor.match(/\\d+/g).slice(0, 3).map(Number)"
        return sum(self.execute_script(script)) < 150


class Chromium(Pages, webdriver.Chrome):
    def resize(self, width, height=800):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                             {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer(self, theme):
        """As the user's system would."""
        self.execute_cdp_cmd("Emulation.setEmulatedMedia",
                             {"features": [{"name": "prefers-color-scheme", "value": theme}]})

    def problems(self):
        """Script errors and failed loads, since the last call."""
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]


class Firefox(Pages, webdriver.Firefox):
    def in_browser(self, script, *arguments):
        with self.context(self.CONTEXT_CHROME):
            return self.execute_script(script, *arguments)

    def resize(self, width, height=800):
        """Its window cannot be as narrow as a phone, but the page in it can."""
        self.in_browser("gBrowser.selectedBrowser.style.cssText = arguments[0]",
                        f"width: {width}px; max-width: {width}px; height: {height}px; max-height: {height}px")

    def prefer(self, theme):
        self.in_browser("Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', arguments[0])",
                        int(theme == "light"))

    def problems(self):
        return self.in_browser("""const all = Services.console.getMessageArray();
            Services.console.reset();
            return all.filter(each => each.sourceName?.startsWith("file:") && !each.flags).map(String)""")


@contextlib.contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    for flag in "-headless", "-width=1500", "-height=1000":
        options.add_argument(flag)
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    service = FirefoxService(shutil.which("geckodriver"), service_args=["--allow-system-access"], log_path=os.devnull)
    with Firefox(service=service, options=options) as started:
        yield started


@contextlib.contextmanager
def chromium(width=1400, height=900):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in *FLAGS, f"--window-size={width},{height}":
        options.add_argument(flag)
    with Chromium(service=Service(shutil.which("chromedriver")), options=options) as started:
        yield started


@functools.cache
def shared_browser():
    """Starting takes a second or two, so all tests of a process have the same one."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(firefox() if os.environ.get("DWARVES_BROWSER") == "firefox" else chromium())


@pytest.fixture
def browser():
    """1280 pixels wide, and light. A script error or a failed load fails the test."""
    shared = shared_browser()
    shared.resize(1280)
    shared.prefer("light")
    shared.problems()
    yield shared
    shared.execute_script("try { localStorage.clear(); } catch {}")
    assert shared.problems() == []
