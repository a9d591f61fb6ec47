"""The editor's side of the protocol, written out so that the server is not tested against its own library."""

import json
import subprocess
import sys
from queue import Queue
from threading import Thread

PATIENCE_S = 60


class Editor:
    def __init__(
        self, environment, options=None, command=(sys.executable, "-m", "aristotle", "lsp", "--stdio"), **capabilities
    ):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.version = 0
        self._messages = Queue()
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()
        self.ask("initialize", capabilities=capabilities, initializationOptions=options)
        self.tell("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
            self._reader.join()

    def tell(self, method, **params):
        self._send({"method": method, "params": params or ({} if method == "initialized" else None)})

    def ask(self, method, **params):
        self._send({"id": method, "method": method, "params": params or None})
        return self._next(lambda message: message.get("id") == method)["result"]

    def open(self, uri, text, language="opencl"):
        self.version += 1
        item = {"uri": uri, "text": text, "languageId": language, "version": self.version}
        self.tell("textDocument/didOpen", textDocument=item)
        return self

    def change(self, uri, text):
        self.version += 1
        item = {"uri": uri, "version": self.version}
        self.tell("textDocument/didChange", textDocument=item, contentChanges=[{"text": text}])
        return self

    def save(self, uri):
        self.tell("textDocument/didSave", textDocument={"uri": uri})
        return self

    def close(self, uri):
        self.tell("textDocument/didClose", textDocument={"uri": uri})
        return self

    def hover(self, uri, line, character):
        return self.ask(
            "textDocument/hover", textDocument={"uri": uri}, position={"line": line, "character": character}
        )

    def published(self, uri):
        return self._next(lambda message: message.get("params", {}).get("uri") == uri)["params"]

    def hints(self, uri):
        """The code, line and character of each diagnostic that is published next."""
        starts = [(hint["code"], hint["range"]["start"]) for hint in self.published(uri)["diagnostics"]]
        return sorted((code, start["line"], start["character"]) for code, start in starts)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _next(self, is_wanted):
        while True:
            message = self._messages.get(timeout=PATIENCE_S)
            assert message, "the server has ended"
            assert message.get("method") != "window/showMessage"
            if is_wanted(message):
                return message

    def _read(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            self._messages.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))
        self._messages.put(None)
