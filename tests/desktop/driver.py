"""Short ways to work a desktop through its handle."""

import os
from pathlib import Path

from benchmarks.contenders import open_desktop
from benchmarks.contenders.open_desktop import until

WIDGETS = Path(__file__).with_name("widgets.py")
APPS = {"widgets": ["/usr/bin/python3", "-I", str(WIDGETS)], "xterm": ["xterm"], "wish": ["wish"]}
APPS["doubled"] = ["env", "GDK_SCALE=2", *APPS["widgets"]]


def launch(apps=(), **options):
    options = {"width": 1100, "height": 800, "tree_deadline_ms": 20_000} | options
    return open_desktop.launch(APPS | dict(apps), [WIDGETS], **options)


class Driver:
    def __init__(self, env):
        self.env = env
        self.home = Path(env.state()["home"])

    def do(self, name, **fields):
        result = self.env.tick({"type": name, **fields})
        assert result.executed, result.reasons
        return result.state

    def refused(self, name, **fields):
        step = self.env.step
        result = self.env.tick({"type": name, **fields})
        assert not result.executed and self.env.step == step
        return str(result.reasons[0])

    def open(self, app, *args):
        assert "warning" not in self.do("launch", app=app, args=args, settle_ms=10_000)
        return self.windows()[0]

    def windows(self):
        return self.env.windows()["windows"]

    def find(self, name, **filters):
        def look():
            listed = self.env.elements(text=name, **filters)["elements"]
            return [each for each in listed if each["name"] == name]

        return until(look)[0]

    def act(self, name, action="click", **fields):
        return self.do("act", element=self.find(name)["id"], action=action, **fields)

    def titled(self, title):
        return until(lambda: [each for each in self.windows() if each["title"] == title])[0]

    def shell(self, script):
        """Types into the terminal that is in front, and gives what the script printed."""
        output = self.home / "output"
        output.unlink(missing_ok=True)
        self.do("type", text=f"({script}) >part 2>/dev/null; mv part output\n")
        until(output.exists)
        return output.read_text()

    def processes(self, name=None):
        return processes_on(self.env.state()["variables"]["DISPLAY"], name)


def processes_on(display, name=None):
    """The pids of the programs of one private desktop."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            ours = f"DISPLAY={display}".encode() in (folder / "environ").read_bytes().split(b"\0")
            if ours and name in (None, (folder / "comm").read_text().strip()):
                found.append(int(folder.name))
        except OSError:
            pass
    return [pid for pid in found if pid != os.getpid()]
