"""Headless Chromium, driven over a pipe, so that a page is used as its reader would use it."""

import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode
from contextlib import contextmanager
from itertools import count
from select import select

import pytest

FLAGS = (
    "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --disable-quic --remote-debugging-pipe --hide-scrollbars"
)


class Browser:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.numbers, self.unread, self.events, self.session = count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def _read(self):
        while b"\0" not in self.unread:
            assert select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._read()).get("id") != message["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def wait(self, method, **params):
        while not any(
            event.get("method") == method and params.items() <= event["params"].items()
            for event in self.events
        ):
            self._read()

    def open(self, html, width=1200, scheme="light", media=""):
        (path := self.folder / f"{next(self.numbers)}.html").write_text(html, "utf-8")
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait("Page.loadEventFired")

    @property
    def faults(self):
        """The script's errors since the page opened, and whatever its policy refused."""
        kinds = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        return [event for event in self.events if event.get("method") in kinds]

    def ask(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """Of the matching elements that can be seen."""
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.ask(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def place(self, selector, across=0.5, down=0.5):
        element = f"document.querySelector({selector!r})"
        self.ask(f"{element}.scrollIntoView({{block: 'center'}})")
        settled = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        self.call("Runtime.evaluate", expression=settled, awaitPromise=True)
        box = self.ask(f"{element}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def hover(self, selector, *where):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.place(selector, *where))

    def click(self, selector):
        place = self.place(selector) | {"button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **place)

    def touch(self, selector, *where):
        points = [self.place(selector, *where)]
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=points)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def download(self, selector):
        saving = {"behavior": "allow", "downloadPath": str(self.folder), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **saving)
        self.events.clear()
        self.click(selector)
        self.wait("Browser.downloadProgress", state="completed")
        return self.folder / self.ask(f"document.querySelector({selector!r}).download")

    def pdf(self):
        return b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])


@contextmanager
def chromium(folder):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if sys.platform == "win32" or (program is None and not os.environ.get("CI")):
        pytest.skip("this needs Chromium and a POSIX shell")
    flags = [*FLAGS.split(), f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium listens on descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process, folder)
        finally:
            process.terminate()
