"""Driving Firefox by Marionette, its own WebDriver protocol, which Playwright does not speak."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

PATIENCE_SECONDS = 120
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # So it reaches nothing but the tests' own 127.0.0.1.
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
ENTER, ESCAPE = "\ue007", "\ue00c"


class Firefox:
    """Elements are named by XPath, and are waited for."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        timeouts = {"implicit": PATIENCE_SECONDS * 1000}
        self._call("NewSession", acceptInsecureCerts=True, timeouts=timeouts)

    def visit(self, url):
        self._call("Navigate", url=url)

    def reload(self):
        self._call("Refresh")

    def find(self, path):
        [id] = self._call("FindElement", using="xpath", value=path)["value"].values()
        return id

    def click(self, path):
        self._on(path, "ElementClick")

    def type(self, path, text):
        self._on(path, "ElementSendKeys", text=text)

    def evaluate(self, script):
        return self._call("ExecuteScript", script=script, args=[])["value"]

    def _on(self, path, command, **parameters):
        """The page may redraw an element between its finding and its use."""
        for tries_left in reversed(range(20)):
            try:
                return self._call(command, id=self.find(path), **parameters)
            except RuntimeError as error:
                if not tries_left or "stale element" not in str(error):
                    raise
        return None

    def _call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise RuntimeError(f"{error['error']}: {error['message']}")
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            port, end = profile / "MarionetteActivePort", time.monotonic() + PATIENCE_SECONDS
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox has ended"
                assert time.monotonic() < end, "Firefox has not started"
                time.sleep(0.05)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
