"""A desktop whose task names the call that raises."""


class Fussy:
    def profile(self):
        return {"kind": "desktop", "name": "fussy", "control_hz": 10, "screen": [8, 8]}

    def reset(self, task):
        self.broken, self.begun = task, False

    def tick(self, command):
        self.begun = True

    def state(self):
        return {"ended": False}

    def observe(self):
        return self._unless_broken("observe", {"images": {}})

    def windows(self):
        return self._unless_broken("windows", {"windows": []})

    def elements(self, text):
        if text:
            raise ValueError("an odd filter")
        return self._unless_broken("elements", {"elements": []})

    def outcome(self):
        return {"success": False}

    def _unless_broken(self, name, result):
        if self.begun and self.broken == name:
            raise RuntimeError(f"no {name}")
        return result
