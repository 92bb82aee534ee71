"""An HTTP server on loopback that keeps the alerts sent to it."""

import json
import queue
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Delivery:
    headers: dict
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.deliveries.put(Delivery(dict(self.headers), body, status))
        if status is None:
            self.server.closing.wait()
        else:
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, or never while that is None."""

    def __init__(self, status=204):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status = status
        self.deliveries = queue.Queue()
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def next(self):
        return self.deliveries.get(timeout=60)

    def next_accepted(self):
        return next(d for d in iter(self.next, None) if d.status == 204)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
