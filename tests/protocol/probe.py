"""A game that shows in its state all that was done to it, and misbehaves when asked."""

import os
import subprocess
import threading
import time

import numpy as np

import harness_rpc

MARKER = "s3cr3t-marker-7719"


def image_at(seed, step, width=64, height=48):
    return np.random.default_rng([abs(seed), step]).integers(0, 256, (height, width, 3), np.uint8)


class Probe:
    """Its keys are orders: z sleeps, x raises, q ends the episode, k kills the process."""

    def __init__(self, profile=None, size=(64, 48), slow=2.0, programs=0, outcome=None):
        print("hello from the factory")
        os.system("echo hello from its child")
        self.facts, self.size, self.slow = profile or {}, size, slow
        self.programs, self.score = programs, outcome or {}
        self.threads = {threading.get_ident()}
        self.buffer = np.zeros((size[1], size[0], 3), np.uint8)

    def profile(self):
        return {"kind": "game", "name": "probe", "control_hz": 20, "screen": self.size} | self.facts

    def reset(self, task="play", seed=0):
        if task == "slow":
            time.sleep(self.slow)
        elif task != "play":
            raise harness_rpc.BadRequest(f"no task {task!r}")
        self.seed, self.commands, self.times, self.ended = seed, [], [], False
        for _ in range(self.programs):
            subprocess.run(["true"], preexec_fn=os.getpid, check=True)
        return {"instruction": f"{task} {seed}"}

    def tick(self, command):
        self.threads.add(threading.get_ident())
        self.commands.append(command)
        self.times.append(time.monotonic())
        if "z" in command["keys"]:
            time.sleep(self.slow)
        if "x" in command["keys"]:
            raise RuntimeError(f"the score was {MARKER}")
        if "k" in command["keys"]:
            os.abort()
        self.ended = "q" in command["keys"]
        return {"reward": 0.5, "note": MARKER}

    def state(self):
        self.threads.add(threading.get_ident())
        return {
            "ended": self.ended,
            "ticks": len(self.commands),
            "commands": self.commands[-50:],
            "times": self.times[-50:],
            "threads": len(self.threads),
        }

    def observe(self):
        self.threads.add(threading.get_ident())
        self.buffer[:] = image_at(self.seed, len(self.commands), *self.size)
        return {"images": {"screen": self.buffer}}

    def outcome(self):
        return {"success": self.ended, "reason": MARKER, "secret": MARKER} | self.score

    def snapshot(self):
        return self.seed, self.commands, self.times, self.ended

    def restore(self, saved):
        self.seed, self.commands, self.times, self.ended = saved


class Releasing(Probe):
    """Holds keys like a real keyboard, and leaves a line in a file each time it lets go."""

    def __init__(self, file, **options):
        super().__init__(**options)
        self.file = file

    def release_controls(self):
        with open(self.file, "a") as log:  # noqa: PTH123
            log.write("released\n")

    def close(self):
        with open(self.file, "a") as log:  # noqa: PTH123
            log.write(f"closed by the owner: {self.threads == {threading.get_ident()}}\n")


class Coasting(Probe):
    coasted = 0

    def coast(self):
        self.coasted += 1
        self.ended = self.coasted >= 40

    def state(self):
        return super().state() | {"coasted": self.coasted}


class InPlace(Probe):
    def observe(self, canvas):
        screen = canvas("screen", self.size[1], self.size[0])
        screen[:] = image_at(self.seed, len(self.commands), *self.size)
        return {"images": {"screen": screen}}


class Cameras(Probe):
    """Two cameras and a depth one; the screen grows with each step."""

    def profile(self):
        return {"kind": "game", "name": "cameras", "control_hz": 20}

    def observe(self, cameras):
        step = len(self.commands)
        rgb = image_at(self.seed, step, 33 + 40 * step, 17 + 30 * step)
        bgrx = np.dstack([rgb[::-1, :, ::-1], rgb[:, :, 0]])
        images = {
            "screen": harness_rpc.Frame(bgrx, "bgrx", bottom_up=True),
            "grey": rgb[:, ::2, 1],
            "depth": rgb[:, :, 0] / np.float32(7),
        }
        return {
            "images": {name: images[name] for name in cameras or images},
            "calibration": {"depth": {"intrinsics": np.eye(3) * 2, "camera_to_world": np.eye(4)}},
        }


class Exact(Probe):
    def state(self):
        return {
            "values": [0, False, "", None, 3, 3.0, 2**63 - 1, float("inf"), "é\ud83d\0"],
            "numpy": [np.int64(3), np.float32(0.5), np.bool_(True), np.arange(2)],
        }


class OnlyCall:
    """A worker with `reset` and `call` alone, which guards its outcome with its own token."""

    def reset(self, task, seed):
        self.seen = []

    def call(self, name, arguments):
        match name:
            case "profile":
                return {"kind": "game", "name": "caller", "control_hz": 10, "screen": [2, 2]}
            case "tick":
                self.seen.append([arguments["step"], arguments["command"]["dx"]])
                return None
            case "state":
                return {"seen": self.seen}
            case "observe":
                return {"images": {"screen": np.zeros((2, 2), np.uint8)}}
            case "claim_outcome":
                return {"token": "mine"}
            case "outcome":
                return {"success": arguments["token"] == "mine", "reward": 2}
        raise NotImplementedError(name)


class Bare:
    """Has no optional method, and refuses a turn by a check of its own."""

    def profile(self):
        return {"kind": "game", "name": "bare", "control_hz": 10, "screen": [2, 2]}

    def reset(self): ...

    def check_command(self, command):
        if command["dx"] == 13:
            return [{"check": "luck", "got": 13, "limit": None, "message": "not that one"}]
        return []

    def tick(self, action, step, episode_id):
        self.last = [action["dx"], step, episode_id]

    def state(self):
        return {"last": getattr(self, "last", None)}

    def observe(self):
        return {"images": {"screen": np.zeros((2, 2, 3), np.float64)}}

    def outcome(self):
        return {"success": False, "reward": 0}


class Huge(Probe):
    """Its small images use up the lane's slots, so that the large ones travel in the reply."""

    def observe(self):
        small = dict.fromkeys(range(64), self.buffer)
        return {"images": small | dict.fromkeys("abc", np.zeros((5500, 5500, 3), np.uint8))}


class Hung(Probe):
    def reset(self):
        time.sleep(600)


class SlowToSee(Probe):
    looks = 0

    def observe(self):
        self.looks += 1
        time.sleep(self.slow)
        return super().observe()

    def state(self):
        return super().state() | {"looks": self.looks}


class Fading(Probe):
    """Shows its map only before the first step."""

    def observe(self):
        names = ["screen"] if self.commands else ["screen", "map"]
        return {"images": dict.fromkeys(names, self.buffer)}


class Wordy(Probe):
    """Declares arguments that not every call has."""

    def tick(self, action, cameras, **rest):
        return super().tick(action | {"cameras": cameras, "rest": sorted(rest)})

    def observe(self, episode_id, step, cameras, token):
        return super().observe()


class Slipping(Probe):
    """The parameters of each reset say what its methods return."""

    def reset(self, parameters):
        self.returns = parameters
        return parameters.get("reset", super().reset())

    def check_command(self, command):
        return self.returns.get("check_command", iter(()))

    def tick(self, command):
        return self.returns.get("tick", super().tick(command))

    def state(self):
        return self.returns.get("state", {})

    def observe(self):
        name, width, height = self.returns.get("image", ("screen", *self.size))
        image = image_at(0, 0, width, height) if self.commands else self.buffer
        return {"images": {name: image}, **self.returns.get("observe", {})}

    def outcome(self):
        return self.returns.get("outcome", {"success": False})


class Deaf(Bare):
    """Its `call` knows no name."""

    def __init__(self, raises):
        self.raises = raises

    def call(self, name, arguments):
        if self.raises:
            raise ValueError(name)
