"""Headless Chromium, for pages that are opened as files. No host name resolves in it."""

import contextlib
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

# Chromium's sandbox does not start as root, nor in most containers.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
         "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser(webdriver.Chrome):
    """Selenium's driver, with short ways to what tests mostly ask."""

    def open(self, path, fragment=""):
        self.get(Path(path).resolve().as_uri() + fragment)

    def one(self, selector):
        return self.find_element("css selector", selector)

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def press(self, *keys):
        """Type, and wait until the page has answered. An element's send_keys() may return before it has."""
        for key in keys:
            webdriver.ActionChains(self).send_keys(key).perform()
            self.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def type_into(self, selector, text):
        self.one(selector).click()
        self.press(text)

    def texts(self, selector):
        """The text of each visible element that matches, with its white space squeezed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter(each => each.checkVisibility()).map(each => each.innerText ?? each.textContent)"""
        found = self.execute_script(script, selector)
        return [" ".join(text.split()) for text in found]

    def problems(self):
        """Script errors and failed loads, since the last call."""
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def chromium(width=1400, height=900):
    """Starting takes a second or two, so share one through a fixture of the module."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in *FLAGS, f"--window-size={width},{height}":
        options.add_argument(flag)
    with Browser(service=Service(shutil.which("chromedriver")), options=options) as browser:
        yield browser
