"""The tasks, each named after its ViZDoom scenario, and what counts as success in each."""

from dataclasses import dataclass
from typing import Literal

TICS_PER_SECOND = 35


@dataclass(frozen=True)
class Scenario:
    """Success is to reach `target` of `measure` within `tics`. Reaching it ends the episode."""

    instruction: str
    measure: Literal["kills", "armor", "tics_alive"]
    target: int
    tics: int


def _shoot_one(instruction: str) -> Scenario:
    return Scenario(instruction, "kills", 1, tics=300)


def _survive(seconds: int, how: str) -> Scenario:
    tics = seconds * TICS_PER_SECOND
    return Scenario(f"Stay alive for {seconds} seconds. {how}", "tics_alive", tics, tics)


SCENARIOS = {
    "basic": _shoot_one("Shoot the monster."),
    "simpler_basic": _shoot_one("Shoot the monster."),
    "rocket_basic": _shoot_one("Hit the monster with a rocket."),
    "predict_position": _shoot_one("Hit the moving monster with your only rocket."),
    "defend_the_center": Scenario("Kill 10 monsters. Bullets are few.", "kills", 10, 2100),
    "defend_the_line": Scenario("Kill 15 monsters.", "kills", 15, 2100),
    "deathmatch": Scenario("Find weapons and kill 15 monsters.", "kills", 15, 4200),
    "deadly_corridor": Scenario("Reach the armour at the corridor's end.", "armor", 1, 2100),
    "my_way_home": Scenario("Find the green armour in the maze.", "armor", 1, 2100),
    "health_gathering": _survive(60, "The floor hurts and medikits heal."),
    "health_gathering_supreme": _survive(60, "The floor and the vials hurt; medikits heal."),
    "take_cover": _survive(30, "Dodge the fireballs."),
}
