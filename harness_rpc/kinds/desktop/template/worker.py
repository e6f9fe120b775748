"""A desktop with one dialog, drawn with Pillow. Put your own screen and input in its place."""

import random

from PIL import Image, ImageDraw

from harness_rpc import BadRequest

SCREEN = (640, 360)
BUTTONS = {"e1": (90, 170, 140, 50), "e2": (250, 170, 140, 50), "e3": (410, 170, 140, 50)}


class DesktopWorker:
    def __init__(self, step_limit):
        self.step_limit = step_limit

    def profile(self):
        return {"kind": "desktop", "name": "$name", "screen": SCREEN, "step_limit": self.step_limit}

    def reset(self, task="play", seed=0):
        if task != "play":
            raise BadRequest(f"there is no task {task!r}; there is: play")
        chance = random.Random(seed)
        labels = chance.sample(["Save", "Print", "Share", "Rename", "Cancel"], len(BUTTONS))
        self.labels = dict(zip(BUTTONS, labels, strict=True))
        self.wanted, self.pressed = chance.choice(labels), None
        return {"instruction": f'Press the button "{self.wanted}".'}

    def tick(self, command):
        """Gets only commands that passed the shield. This dialog ignores all but clicks."""
        if command["type"] == "act" and command["action"] == "click":
            self.pressed = self.labels.get(command["element"])
        elif command["type"] == "click":
            for element, (x, y, width, height) in BUTTONS.items():
                if x <= command["x"] < x + width and y <= command["y"] < y + height:
                    self.pressed = self.labels[element]

    def state(self):
        """The agent reads this, so the score stays out of it."""
        return {"ended": self.pressed is not None}

    def observe(self):
        screen = Image.new("RGB", SCREEN, "#2f5d8a")
        draw = ImageDraw.Draw(screen)
        draw.rounded_rectangle((60, 90, 580, 260), 10, "#f4f4f6")
        draw.text((90, 115), "What should happen to report.txt?", "black", font_size=22)
        for element, (x, y, width, height) in BUTTONS.items():
            draw.rounded_rectangle((x, y, x + width, y + height), 6, "white", "#8a8f98")
            middle = (x + width / 2, y + height / 2)
            draw.text(middle, self.labels[element], "black", anchor="mm", font_size=20)
        return {"images": {"screen": screen}}

    def elements(self, role, text, limit):
        found = [
            {"id": key, "role": "button", "name": name, "rect": BUTTONS[key], "actions": ["click"]}
            for key, name in self.labels.items()
            if role in (None, "button") and (text or "").lower() in name.lower()
        ]
        return {"elements": found[:limit], "truncated": len(found) > limit}

    def outcome(self):
        """Only the run can read this."""
        success = self.pressed == self.wanted
        return {"success": success, "reward": float(success)}

    def snapshot(self):
        return self.labels, self.wanted, self.pressed

    def restore(self, snapshot):
        self.labels, self.wanted, self.pressed = snapshot


def create_environment(step_limit=100):
    return DesktopWorker(step_limit)
