"""A made-up shop in a made-up browser, drawn with Pillow. Put a real browser in its place."""

import random

from PIL import Image, ImageDraw

from harness_rpc import BadRequest

SCREEN = (640, 360)
HOME = "https://shop.example/"
FIRST_LINK_Y, LINK_HEIGHT = 130, 40


class BrowserWorker:
    def __init__(self, step_limit):
        self.step_limit = step_limit

    def profile(self):
        return {"kind": "browser", "name": "$name", "screen": SCREEN, "step_limit": self.step_limit}

    def reset(self, task="play", seed=0):
        if task != "play":
            raise BadRequest(f"there is no task {task!r}; there is: play")
        chance = random.Random(seed)
        goods = chance.sample(["Kettle", "Lamp", "Rug", "Stool", "Vase"], 4)
        self.pages = {f"{HOME}item/{chance.getrandbits(32):x}": name for name in goods}
        self.url, self.wanted = HOME, chance.choice(goods)
        return {"instruction": f'Open the page of the "{self.wanted}".'}

    def tick(self, command):
        """Gets only commands that passed the shield. This browser ignores most of them."""
        if command["type"] == "navigate":
            self.url = command["url"]
        elif command["type"] == "click":
            for row, link in enumerate(self.links()):
                if row == (command["y"] - FIRST_LINK_Y) // LINK_HEIGHT:
                    self.url = link["url"]

    def state(self):
        """The agent reads this, so the score stays out of it."""
        return {"ended": self.url in self.pages, "url": self.url}

    def observe(self):
        screen = Image.new("RGB", SCREEN, "white")
        draw = ImageDraw.Draw(screen)
        draw.rectangle((0, 0, SCREEN[0], 44), "#e4e6ea")
        draw.text((20, 12), self.url, "#444444", font_size=18)
        draw.text((40, 70), self.title(), "black", font_size=32)
        for row, link in enumerate(self.links()):
            draw.text((40, FIRST_LINK_Y + row * LINK_HEIGHT), link["text"], "#1a5fd0", font_size=24)
        return {"images": {"screen": screen}}

    def page_text(self, offset, limit):
        text = "\n".join([self.title(), *(link["text"] for link in self.links())])
        return {
            "url": self.url,
            "title": self.title(),
            "text": text[offset : offset + limit],
            "total_chars": len(text),
            "truncated": offset + limit < len(text),
            "links": self.links(),
        }

    def outcome(self):
        """Only the run can read this."""
        success = self.pages.get(self.url) == self.wanted
        return {"success": success, "reward": float(success)}

    def snapshot(self):
        return self.pages, self.url, self.wanted

    def restore(self, snapshot):
        self.pages, self.url, self.wanted = snapshot

    def title(self):
        return "Shop" if self.url == HOME else self.pages.get(self.url, "Not found")

    def links(self):
        targets = self.pages if self.url == HOME else {HOME: "Back to the shop"}
        return [{"text": text, "url": url} for url, text in targets.items()]


def create_environment(step_limit=100):
    return BrowserWorker(step_limit)
