"""A script for `Provider` that keeps the rules of Anthropic's Messages API, as its docs give them.

A thinking block is signed for all that came before it. The cache holds the prefix of each earlier
request that asked for it. A request has a limit of images, and a failed result may hold none.
"""

import hashlib
import itertools
import json

from .provider import Events

IMAGE_TOKENS = 1229  # 1280 x 720 / 750
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


class Claude:
    def __init__(self, call, max_images=100):
        self.call, self.max_images = call, max_images
        self.cached, self.voided, self.overloads = set(), 0, 0

    def __call__(self, request):
        blocks = [request["tools"], request["system"]]
        blocks += [block for message in request["messages"] for block in message["content"]]
        texts = [json.dumps(_without_marks(block), sort_keys=True) for block in blocks]
        digests = list(itertools.accumulate(texts, _digest, initial=""))
        if any('"is_error": true' in text and '"type": "image"' in text for text in texts):
            return _refusal("all content must be type `text` if `is_error` is true")
        if (images := sum(text.count('"type": "image"') for text in texts)) > self.max_images:
            return _refusal(f"Too much media: 0 document pages + {images} images > 100")
        stale = sum(
            '"signature"' in text and block["signature"] != digest
            for block, text, digest in zip(blocks, texts, digests, strict=False)
        )
        if stale and "block_binding" not in request.get("thinking", {}):
            return _refusal("Invalid `signature`. The block is bound to a different conversation.")
        self.voided += stale
        sizes = list(itertools.accumulate(map(_tokens, blocks), initial=0))
        read = max(size for size, d in zip(sizes, digests, strict=True) if d in {"", *self.cached})
        written = sizes[-1] - read if "cache_control" in request else 0
        if written:
            self.cached.add(digests[-1])
        usage = {"input_tokens": sizes[-1] - read - written, "output_tokens": 50}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        return self._stream(request, digests[-1], usage)

    def _stream(self, request, signature, usage):
        assert request["stream"]
        message = {"id": "m", "type": "message", "role": "assistant", "model": request["model"]}
        start = {"type": "message_start", "message": message | {"content": [], "usage": usage}}
        if self.overloads:
            self.overloads -= 1
            return Events([start, OVERLOADED])
        name, arguments = self.call
        thinking = {"type": "thinking", "thinking": "On we go.", "signature": signature}
        use = {"type": "tool_use", "id": f"toolu_{signature[:12]}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return Events(
            [
                start,
                {"type": "content_block_start", "index": 0, "content_block": thinking},
                {"type": "content_block_stop", "index": 0},
                {"type": "content_block_start", "index": 1, "content_block": use},
                {"type": "content_block_delta", "index": 1, "delta": delta},
                {"type": "content_block_stop", "index": 1},
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
                {"type": "message_stop"},
            ]
        )


def _digest(before, text):
    return hashlib.sha256((before + text).encode()).hexdigest()


def _without_marks(value):
    if isinstance(value, dict):
        return {key: _without_marks(each) for key, each in value.items() if key != "cache_control"}
    return [_without_marks(each) for each in value] if isinstance(value, list) else value


def _tokens(value):
    if isinstance(value, dict):
        return IMAGE_TOKENS if value.get("type") == "image" else _tokens(list(value.values()))
    return sum(map(_tokens, value)) if isinstance(value, list) else len(str(value)) // 4


def _refusal(message):
    return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
