"""Small environments and workers that show what they were given."""

import os
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "discrete": spaces.Discrete(3, start=-1),
    "binary": spaces.MultiBinary([2, 3]),
    "multi": spaces.MultiDiscrete([2, 3, 4], start=[0, -1, 5]),
    "box": spaces.Box(np.float32([[-1, -np.inf]]), np.float32([[0.1, np.inf]])),
    "whole": spaces.Box(0, 9, (2,), np.int64),
    "many moves": spaces.Discrete(4672, start=1),
    "many switches": spaces.MultiBinary(101),
    "many choices": spaces.MultiDiscrete([300, 300]),
    "tuple": spaces.Tuple([spaces.Discrete(2)]),
    "nested": spaces.Dict(
        say=spaces.Text(4), move=spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (2,))])
    ),
}
LARGE = spaces.Box(-np.inf, np.inf, (2, 4097), np.float32)


class Echo(gymnasium.Env):
    dt = 3600  # as in a model of a power grid

    def __init__(self, actions="discrete"):
        self.action_space = ACTIONS[actions]
        self.observation_space = spaces.Dict(
            action=self.action_space,
            image=spaces.Box(0, 255, (4, 6), np.uint8),
            more=spaces.Tuple([spaces.Text(5), spaces.Discrete(4), spaces.Dict(large=LARGE)]),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.action_space.seed(0)
        return self.step(self.action_space.sample())[0], {}

    def step(self, action):
        assert self.action_space.contains(action)
        image = self.np_random.integers(256, size=(4, 6), dtype=np.uint8)
        large = self.np_random.normal(size=(4097, 2)).astype(np.float32).T
        seen = {"action": action, "image": image, "more": ("hi", 2, {"large": large})}
        return seen, -31337.5, False, False, {"secret": 31337}


gymnasium.register("Echo-v0", Echo, max_episode_steps=50, reward_threshold=-1e9)


class Meeting:
    """A game whose tick returns only once `party` workers are in theirs. It scores at the end."""

    def __init__(self, folder, party):
        self._folder, self._party = Path(folder), party

    def profile(self):
        return {"kind": "game", "name": "meeting", "control_hz": 10, "controls": {"keys": ["a"]}}

    def reset(self, seed):
        self._seed, self._ticks = seed, 0

    def tick(self, command):
        self._ticks += 1
        (self._folder / f"{self._ticks}-{self._seed}").touch()
        deadline = time.monotonic() + 20
        while len(list(self._folder.glob(f"{self._ticks}-*"))) < self._party:
            assert time.monotonic() < deadline, "the others did not tick at the same time"
            time.sleep(0.005)

    def state(self):
        return {"ticks": self._ticks, "ended": self._ticks == 2}

    def observe(self):
        return {"images": {}}

    def outcome(self):
        return {"success": True, "reward": 7.0}


class Fuse:
    """A game in real time that, once lit, ends by itself."""

    def profile(self):
        return {"kind": "game", "name": "fuse", "max_hz": 50, "controls": {"keys": ["a"]}}

    def reset(self):
        self._left, self._lit = 3, False

    def tick(self, command):
        self._lit = True
        return {"reward": 1}

    def coast(self):
        self._left -= self._lit

    def state(self):
        return {"left": self._left, "ended": not self._left}

    def observe(self):
        return {"images": {}}

    def outcome(self):
        return {"success": False, "reward": 3.0}


class Mission(spaces.Space):
    """A space of an environment's own class, as MiniGrid has."""

    def contains(self, x):
        return isinstance(x, str)

    def __eq__(self, other):
        return isinstance(other, Mission)


class Odd(gymnasium.Env):
    """Has every kind of space and of info, shows its resets, and meets the `fate` that is set."""

    metadata = {"shares_process": True}  # noqa: RUF012

    def __init__(self):
        box = spaces.Box(-1, 1, (2,))
        self.action_space = ACTIONS["nested"]
        self.drawn = spaces.Dict(
            graph=spaces.Graph(box, spaces.Discrete(3)),
            sequence=spaces.Sequence(box),
            one=spaces.OneOf([spaces.Discrete(2), box]),
            half=spaces.Box(-1, 1, (3,), np.float16),
        )
        self.observation_space = spaces.Dict(
            action=self.action_space, drawn=self.drawn, mission=Mission()
        )
        self.resets, self.fate = 0, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        self.action_space.seed(0)
        self.drawn.seed(int(self.np_random.integers(99)))
        return self._see(self.action_space.sample()), {"resets": self.resets, **(options or {})}

    def step(self, action):
        if self.fate == "die" and self.resets > 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if isinstance(self.fate, float):
            time.sleep(self.fate)
        if self.fate == "raise":
            raise KeyError("a bug")
        roll = self.np_random.random()
        info = {"lives": 3, "action_mask": np.int8([roll > 0.5, 1]), "x": np.float32(roll)}
        if roll < 0.3:
            info |= {"is_success": np.True_, "episode": {"r": roll}, "note": ("a", 2**70, None)}
        return self._see(action), roll, roll < 0.2, False, info

    def scaled(self, number, by=1):
        return number * by * self.resets

    def pid(self):
        return os.getpid()

    def _see(self, action):
        return {"action": action, "drawn": self.drawn.sample(), "mission": "get the key"}


def numpy_cartpoles(num_envs):
    return gymnasium.make_vec("CartPole-v1", num_envs)
