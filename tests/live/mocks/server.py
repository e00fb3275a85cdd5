"""A mock model for all four agent CLIs: `python3 server.py FOLDER` prints its loopback port.

It plays the scripts in FOLDER, and adds the conversation that each turn's request carries to
FOLDER/requests.jsonl.
"""

import contextlib
import itertools
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from anthropic import Messages
from cline import Cline
from gemini import Gemini
from openai import Chat, Responses
from script import Api, Json, Scripts, perform

FOLDER = Path(sys.argv[1])
SCRIPTS = Scripts(FOLDER)
SERIALS = itertools.count(1)
LOCK = threading.Lock()


def api_for(path: str, request: Json) -> Api | None:
    match path.partition("?")[0].replace(":", "/").rpartition("/")[2]:
        case "messages":
            return Messages(request)
        case "responses":
            return Responses(request)
        case "completions" if Cline.sent(request):
            return Cline(request)
        case "completions":
            return Chat(request)
        case "generateContent" | "streamGenerateContent" as method:
            return Gemini(request, streaming=method.startswith("stream"))
    return None


def next_step(api: Api) -> Json:
    if (aside := api.aside()) is not None:
        return {"say": aside}
    history = list(api.history())
    with LOCK, (FOLDER / "requests.jsonl").open("a") as log:
        print(json.dumps({"api": type(api).__name__, "history": history}), file=log)
        return SCRIPTS.next_step(history)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.fail(404)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        api = api_for(self.path, request)
        if api is None:
            # What is left is the counting of tokens.
            self.send_json(200, {"input_tokens": 100, "totalTokens": 100})
            return
        step = next_step(api)
        if "fail" in step:
            self.fail(step["fail"])
        elif "limit" in step:
            self.limit(step["limit"])
        elif whole := api.whole(step.get("say", "")):
            self.send_json(200, whole)
        else:
            self.begin(200, "text/event-stream")
            # An agent that is interrupted hangs up.
            with contextlib.suppress(ConnectionError):
                for piece in api.stream(next(SERIALS), perform(step, api)):
                    self.wfile.write(piece.encode())

    def fail(self, status: int) -> None:
        error = {"type": "invalid_request_error", "message": f"mock failure {status}"}
        code = status if "/models/" in self.path else "mock"
        self.send_json(status, {"type": "error", "error": {"code": code, **error}})

    def limit(self, resets_at: int) -> None:
        """A subscription's limit, in the words of both Anthropic and OpenAI."""
        error = {"type": "usage_limit_reached", "message": "mock limit", "resets_at": resets_at}
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": resets_at,
            "x-codex-primary-used-percent": 100,
            "x-codex-primary-window-minutes": 300,
            "x-codex-primary-reset-at": resets_at,
        }
        self.send_json(429, {"type": "error", "error": error}, headers)

    def send_json(self, status: int, body: Json, headers: Json | None = None) -> None:
        self.begin(status, "application/json", headers)
        self.wfile.write(json.dumps(body).encode())

    def begin(self, status: int, content_type: str, headers: Json | None = None) -> None:
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", content_type)
        self.end_headers()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
