"""The reference agent. It reads nothing but the image: it finds the water and plans a course."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harness_rpc import Env
from harness_rpc.skills import Game

CELL = 10  # Pixels to a cell of the chart.
BOAT_ROW = 540
LOOK_AHEAD = 46  # Cells.
TURNS = np.array([0.4, 0.05, 0, 0.05, 0.4])  # The cost of moving -2 to 2 columns in one row.
ROOM = 7  # Cells from land beyond which a course is no safer.


def agent(env: Env) -> None:
    miss = lru_cache(1)(lambda view: off_course(view.images["screen"]))
    Game(env).drive(
        steer=lambda view: {"dx": int(np.clip(miss(view) * 0.45, -40, 40))},
        throttle=lambda view: {"keys": ["w"] if abs(miss(view)) < 60 else []},
    )


def off_course(screen: NDArray[np.uint8]) -> float:
    """How many pixels to the right of the boat the best course lies."""
    red, green, blue = screen[BOAT_ROW - 20 : BOAT_ROW + 20].reshape(-1, 3).T
    boat_x = np.mean(np.flatnonzero((red == 240) & (green == 62)) % screen.shape[1])
    column = round(boat_x / CELL)

    chart = screen[BOAT_ROW - LOOK_AHEAD * CELL : BOAT_ROW + 1 : CELL, ::CELL].astype(int)
    red, green, blue = np.moveaxis(chart, 2, 0)
    coins = (red >= 250) & (blue < 200)
    land = (green > blue + 10) & ~coins
    land[-4:, max(column - 3, 0) : column + 4] = False  # The boat itself.
    course = _cheapest_course(_danger(land) - 2 * _spread(coins), column)

    return float(np.mean(course[5:12]) * CELL - boat_x)


def _spread(cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The cells and their four neighbours."""
    wider = cells.copy()
    wider[1:] |= cells[:-1]
    wider[:-1] |= cells[1:]
    wider[:, 1:] |= cells[:, :-1]
    wider[:, :-1] |= cells[:, 1:]
    return wider


def _danger(land: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A cost for each cell that triples with each step towards land."""
    danger = np.zeros(land.shape)
    for distance in range(ROOM):
        danger += land * 3.0 ** (ROOM - distance - 3)
        land = _spread(land)
    return danger


def _cheapest_course(cost: NDArray[np.float64], column: int) -> list[int]:
    """A column for each row, from the boat's upwards."""
    cost = np.pad(cost, ((0, 0), (2, 2)), constant_values=np.inf)
    reachable = sliding_window_view(cost, len(TURNS), axis=1).transpose(0, 2, 1)
    for row in range(1, len(cost)):
        cost[row, 2:-2] += (reachable[row - 1] + TURNS[:, None]).min(axis=0)
    course = [column]
    for row in range(len(cost) - 2, -1, -1):
        course.append(course[-1] - 2 + int((reachable[row, :, course[-1]] + TURNS).argmin()))
    return course
