"""Each agent here knows its kind, and nothing of the workers that it wins on."""

import re

import numpy as np
import pytest

from harness_rpc.kinds.game.template.worker import GOAL, PLAYER
from harness_rpc.skills import Browser, Desktop, Game, Robot


def walker(env):
    """Learns what each key does, and then holds the one that helps most."""
    game = Game(env)

    def way():
        screen = game.screenshot()
        goal, player = (np.argwhere((screen == c).all(axis=2))[0] for c in (GOAL, PLAYER))
        return goal - player

    strides = {}
    for key in game.profile["controls"]["keys"]:
        before = way()
        game.tap(key)
        strides[key] = before - way()
    while not env.ended:
        left = way()
        periods = {key: left @ each / max(each @ each, 1) for key, each in strides.items()}
        best = max(periods, key=periods.get)
        game.hold(best, periods[best] / game.hz)


def presser(env):
    """Presses the button that the instruction names, or works out its sum with digit buttons."""
    desktop = Desktop(env)
    asked = re.search(r'button "(.*)"|Work out (.*) on', env.instruction)
    for label in [asked[1]] if asked[1] else asked[2].replace(" ", "") + "\n":
        (desktop.click if label.isalnum() else desktop.type)(label)


def searcher(env):
    """Opens what the instruction names, by a link's address where it has one."""
    browser, wanted = Browser(env), env.instruction.split('"')[1]
    addresses = {link["text"]: link["url"] for link in browser.read_page()["links"]}
    if wanted in addresses:
        browser.navigate(addresses[wanted])
    else:
        browser.click(wanted)


def reacher(env):
    """Goes to the place that the instruction gives, or else to the purple thing in sight."""
    robot = Robot(env)
    if place := re.findall(r"=(\S+)", env.instruction):
        goal = [*map(float, place), 0]
    else:
        camera = next(iter(robot.profile["cameras"]))
        red, green, blue = np.moveaxis(robot.screenshot(camera).astype(int), 2, 0)
        y, x = np.median(np.nonzero((red > 2 * green) & (blue > 2 * green)), axis=1)
        goal = robot.pixel_to_world(camera, x, y)
    robot.move_to(goal)
    if not env.ended:
        robot.wait(1)


@pytest.mark.parametrize(
    ("agent", "name", "task"),
    [
        (walker, "template:game", "play"),
        (walker, "Glide", "play"),
        (presser, "template:desktop", "play"),
        (presser, "desktop", "calculate"),
        (searcher, "template:browser", "play"),
        (searcher, "miniwob", "click-link"),
        (reacher, "template:robot", "play"),
        (reacher, "arm", "reach"),
    ],
)
def test_the_agent_wins(serve, agent, name, task):
    agent(serve(name).reset(task, seed=1))
    assert serve(name).outcome().success
