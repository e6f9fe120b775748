"""BrowserGym without its sleeps, in its own environment: `... TASK_OR_URL CHROMIUM`.

It reads `reset` or `step` a line at a time, and answers with the seconds that the call took here.
"""

import itertools
import logging
import sys
from time import perf_counter

import browsergym.miniwob  # noqa: F401
import gymnasium
from browsergym.core.action.highlevel import HighLevelActionSet
from playwright.sync_api import BrowserType


def use(chromium: str) -> None:
    """Its chat's browser takes no settings, and its chat's page would fetch fonts."""
    launch = BrowserType.launch
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

    def launch_ours(self, args, **settings):
        args = [*args, offline, "--disable-gpu"]
        return launch(self, executable_path=chromium, args=args, **settings)

    BrowserType.launch = launch_ours


def make(where: str) -> gymnasium.Env:
    base, _, page = where.rpartition("/")
    name, task = "openended", {"start_url": where}
    if base.endswith("/miniwob"):
        name, task = f"miniwob.{page.removesuffix('.html')}", {"base_url": f"{base}/"}
    return gymnasium.make(
        f"browsergym/{name}",
        task_kwargs=task,
        slow_mo=0,
        pre_observation_delay=0,
        action_mapping=HighLevelActionSet(["coord"]).to_python_code,
        disable_env_checker=True,
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # of each setting that we override
    use(sys.argv[2])
    env, seeds = make(sys.argv[1]), itertools.count()
    for line in sys.stdin:
        began = perf_counter()
        if line == "reset\n":
            env.reset(seed=next(seeds))
            seconds, page = perf_counter() - began, env.unwrapped.page
            page._bgym_scale_factor = 1  # or it would take a larger image than ours
            box = page.locator("[type=checkbox]").first
            rect, checked = box.bounding_box(), box.is_checked()
            click = f"mouse_click({rect['x'] + 5}, {rect['y'] + 5})"
        else:
            env.step(click)
            seconds, checked = perf_counter() - began, not checked
            if box.is_checked() != checked:
                raise RuntimeError("the click did not land")
        print(seconds, flush=True)
    env.close()
