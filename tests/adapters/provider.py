"""A scripted server of OpenAI's chat completions, on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "openai-chat:scripted"
HOLD = ("hold", {"controls": "s", "seconds": 0.05})
DOWN = 503, {"error": {"message": "the service is down"}}
TRICKLE = object()  # a reply that never ends, and is never silent for long


class Events(list):
    """A reply of server-sent events."""


def calls(*named):
    """A reply that calls tools, each given as (name, arguments)."""
    listed = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for number, (name, a) in enumerate(named)
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def images(request):
    parts = [p for m in request["messages"] if isinstance(m["content"], list) for p in m["content"]]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


class Provider(ThreadingHTTPServer):
    """`script(request)` gives a message, `Events`, or (status, body) and any more headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.script = [], None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def replies(self, *messages):
        """Gives these in turn, and then the last again and again."""
        self.requests.clear()
        self.script = lambda request: messages[min(len(self.requests), len(messages)) - 1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        message = self.server.script(request)
        if message is TRICKLE:
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while self.wfile.write(b" "):
                    time.sleep(0.01)
            return
        if isinstance(message, Events):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            events = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in message)
            self.wfile.write("".join(events).encode())
            return
        reply = message if isinstance(message, tuple) else (200, _completion(message))
        status, body, *headers = reply
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _completion(message):
    reason = message.get("finish_reason", "tool_calls" if "tool_calls" in message else "stop")
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107},
    }
