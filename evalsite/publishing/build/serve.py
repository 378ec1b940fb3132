"""Serving the built site on loopback."""

import sys
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.site.root.not_found import NOT_FOUND


class _SiteHandler(SimpleHTTPRequestHandler):
    # Windows' registry often calls scripts plain text, which a browser will not run.
    extensions_map = SimpleHTTPRequestHandler.extensions_map | {
        ".js": "text/javascript",
        ".css": "text/css",
        ".svg": "image/svg+xml",
    }

    def end_headers(self) -> None:
        # A draft is rebuilt at the same address.
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Answer for a missing file with the site's 404.html, as hosts do."""
        file = Path(self.directory, NOT_FOUND)
        if code != HTTPStatus.NOT_FOUND or not file.is_file():
            super().send_error(code, message, explain)
            return
        page = file.read_bytes()
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(page)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _PreviewServer(ThreadingHTTPServer):
    # On Windows, this would share a port that another server has.
    allow_reuse_address = sys.platform != "win32"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors, which come from a browser that moves on before a file has arrived."""


def preview_server(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return _PreviewServer(("127.0.0.1", port), partial(_SiteHandler, directory=str(folder)))
    except OSError as error:
        raise EvalsiteError(
            f"cannot serve on port {port}: {error.strerror}. Choose another with --port."
        ) from None
