"""Serves ClickHouse's HTTP interface on loopback, with the engine in this process.

The engine is the real one, from the package `chdb-core`. Only the HTTP front is ours,
and it knows just what the tests need: no compression and no query parameters.

Two paths exist only here. After `POST /lose-next-reply`, the next INSERT that succeeds
gets no reply. `GET /lost-replies` tells how often that has happened since the start.
"""

import argparse
import base64
import re
import ssl
import threading
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

CREDENTIALS = "tester:test-password"
INSERT = re.compile(rb"\s*INSERT\b", re.IGNORECASE)
INSERT_OF_BODY = re.compile(
    r"\s*(INSERT\b.*)\sFORMAT\s+(\w+)\s*", re.IGNORECASE | re.DOTALL
)
REFUSAL = (
    "Code: 516. DB::Exception: Authentication failed: password is incorrect, "
    "or there is no user with such name. (AUTHENTICATION_FAILED)"
)


def quoted(text: str, mark: str) -> str:
    """Makes a string literal or an identifier, depending on the quotation mark."""
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class Server(ThreadingHTTPServer):
    """Holds the engine, and the state of the replies that are to be lost."""

    request_queue_size = 128

    def __init__(self, folder: str, port: int) -> None:
        self.folder = folder
        # The engine shuts down when its last connection closes, so this one stays open.
        self.anchor = chdb.connect(folder)
        self.lock = threading.Lock()
        self.loses_next_reply = False
        self.lost_replies = 0
        super().__init__(("127.0.0.1", port), Handler)

    def execute(self, parameters: dict[str, str], body: bytes) -> bytes:
        """Runs one request. Each parameter that has no other meaning is a setting."""
        settings = dict(parameters)
        query = settings.pop("query", "")
        database = settings.pop("database", "default")
        output_format = settings.pop("default_format", "TabSeparated")
        # Settings belong to a connection, so a new one keeps them from other requests.
        with closing(chdb.connect(self.folder)) as connection:
            connection.query("USE " + quoted(database, "`"))
            for name, value in settings.items():
                connection.query(
                    "SET " + quoted(name, "`") + " = " + quoted(value, "'")
                )
            if match := INSERT_OF_BODY.fullmatch(query):
                with connection.send_insert(match[1], match[2]) as insert:
                    insert.append(body)
                    insert.finish()
                return b""
            sql = f"{query}\n{body.decode()}".strip()
            return bytes(connection.query(sql, output_format).bytes())

    def takes_reply(self) -> bool:
        """Tells whether to lose the reply to an INSERT, and counts it if so."""
        with self.lock:
            is_lost, self.loses_next_reply = self.loses_next_reply, False
            self.lost_replies += is_lost
            return is_lost


class Handler(BaseHTTPRequestHandler):
    """Answers the requests of one connection."""

    server: Server
    protocol_version = "HTTP/1.1"
    # The head and the body are written apart, and the body must not wait for an ACK.
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.do_POST()

    def do_POST(self) -> None:
        # The whole body is read first, so that one that breaks off inserts nothing.
        try:
            body = self.read_body()
        except (EOFError, OSError, ValueError):
            self.close_connection = True
            return
        url = urlsplit(self.path)
        if url.path == "/ping":
            self.reply(b"Ok.\n")
        elif self.credentials() != CREDENTIALS:
            self.fail(REFUSAL, HTTPStatus.FORBIDDEN)
        elif (self.command, url.path) == ("POST", "/lose-next-reply"):
            with self.server.lock:
                self.server.loses_next_reply = True
            self.reply(b"")
        elif url.path == "/lost-replies":
            self.reply(b"%d\n" % self.server.lost_replies)
        elif url.path == "/":
            self.answer(dict(parse_qsl(url.query, keep_blank_values=True)), body)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def answer(self, parameters: dict[str, str], body: bytes) -> None:
        try:
            output = self.server.execute(parameters, body)
        except (RuntimeError, ValueError, chdb.ChdbError) as error:
            self.fail(str(error), HTTPStatus.INTERNAL_SERVER_ERROR)
            return
        is_insert = INSERT.match(parameters.get("query", "").encode() or body)
        if is_insert and self.server.takes_reply():
            self.close_connection = True
        else:
            self.reply(output)

    def credentials(self) -> str:
        if user := self.headers.get("X-ClickHouse-User"):
            return f"{user}:{self.headers.get('X-ClickHouse-Key', '')}"
        encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
        try:
            return base64.b64decode(encoded).decode()
        except ValueError:
            return ""

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.read_exactly(int(self.headers.get("Content-Length", "0")))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.read_exactly(size))
            self.read_exactly(len(b"\r\n"))
        self.read_exactly(len(b"\r\n"))
        return b"".join(chunks)

    def read_exactly(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) != size:
            raise EOFError
        return data

    def fail(self, message: str, status: HTTPStatus) -> None:
        # ClickHouse gives the code 1001 to an exception that is not one of its own.
        match = re.search(r"Code: (\d+)", message)
        self.reply(f"{message}\n".encode(), status, match[1] if match else "1001")

    def reply(
        self, body: bytes, status: HTTPStatus = HTTPStatus.OK, code: str | None = None
    ) -> None:
        self.send_response(status)
        if code:
            self.send_header("X-ClickHouse-Exception-Code", code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("port", type=int)
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    arguments = parser.parse_args()
    server = Server(arguments.folder, arguments.port)
    if arguments.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*arguments.tls)
        # Each handshake runs in its connection's thread, so a slow one blocks no other.
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    print("Ready for connections", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
