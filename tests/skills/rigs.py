"""Small workers that differ from the templates in pace, size, controls and limits."""

import numpy as np

from harness_rpc.kinds.game.template.worker import FLOOR, GOAL, PLAYER


class Rig:
    def outcome(self):
        return {"success": self.state()["ended"], "commands": self.commands}


class Glide(Rig):
    """A pixel a period, on other keys, under caps that a naive player would break."""

    def __init__(self, **facts):
        self.facts = facts

    def profile(self):
        return {
            "kind": "game",
            "name": "glide",
            "control_hz": 30,
            "controls": {"keys": ["left", "k", "j", "l"], "buttons": ["left", "right"]},
            "channels": {"walk": ["left", "l"], "aim": ["dx", "button:left"], "all": ["l", "dx"]},
            "shield": {
                "fairness": {"max_presses_per_second": 3, "max_turn_px": 25, "max_keys_down": 2}
            },
            **self.facts,
        }

    def reset(self, task="play"):
        self.place, self.goal = np.array([30, 20]), (10, 50) if task == "play" else (0, 0)
        self.commands = []

    def tick(self, command):
        self.commands.append(command)
        keys = command["keys"]
        self.place += ("j" in keys) - ("k" in keys), ("l" in keys) - ("left" in keys)
        self.place = self.place.clip(1, 59)

    def state(self):
        return {"ended": tuple(self.place) == self.goal}

    def observe(self):
        screen = np.full((60, 60, 3), FLOOR, np.uint8)
        screen[self.goal], screen[tuple(self.place)] = GOAL, PLAYER
        return {"images": {"screen": screen}}


class Form(Rig):
    """A large desktop with a 6 px target. Its button "Late" comes after 0.3 s of waiting."""

    TARGET = (2501, 1303, 6, 6)

    def profile(self):
        limits = {"max_text_chars": 10, "max_wait_ms": 400}
        return {"kind": "desktop", "name": "form", "screen": [2560, 1441], "shield": limits}

    def reset(self, task="play"):
        self.commands, self.waited, self.task = [], 0, task
        return {"instruction": "Hit the red dot."}

    def tick(self, command):
        self.commands.append(command)
        self.waited += command.get("ms", 0)

    def state(self):
        return {"ended": False}

    def observe(self):
        screen, (x, y, width, height) = np.full((1441, 2560, 3), 255, np.uint8), self.TARGET
        screen[y : y + height, x : x + width] = 255, 0, 0
        return {"images": {"screen": screen}}

    def windows(self):
        titles = ["Notes", "Notes 2", "Mail 1", "Mail 2"]
        return [{"id": f"w{n}", "title": t, "rect": [0, 0, 9, 9]} for n, t in enumerate(titles)]

    def elements(self, role, text):
        rows = [
            ("label", "Email", ["click"]),
            ("textbox", "Email address", ["click", "set_value"]),
            ("button", "Save", ["click"]),
            ("button", "Save as", ["click"]),
            ("heading", "Save", []),
            ("button", "Remove", ["click"]),
            ("button", "Remove", ["click"]),
            ("button", "Dot", ["click"]),
            ("button", "Late" if self.waited >= 300 else "Early", ["click"]),
        ]
        rows += [("link", "Page " * 30, [])] * (1000 if self.task == "long" else 0)
        found = [
            {"id": f"e{n}", "role": own, "name": name, "actions": actions, "rect": self.TARGET}
            for n, (own, name, actions) in enumerate(rows)
            if role in (None, own) and (text or "").lower() in name.lower()
        ]
        return {"elements": found, "truncated": self.task == "cut"}


class Cart(Rig):
    def profile(self):
        bounds = {"action_low": [-1], "action_high": [1]}
        return {"kind": "robot", "name": "cart", "control_hz": 10, **bounds}

    def reset(self):
        self.commands = []

    def tick(self, command):
        self.commands.append(command)

    def state(self):
        return {"ended": False}

    def observe(self):
        return {"images": {}}
