"""The pointer's way through a drag."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from time import monotonic

# Even on a stalled machine a program gets this many moves. It would take one jump for no drag.
_MIN_STEPS = 5


def drag_steps(path: Sequence[Sequence[float]], seconds: float) -> Iterator[list[Sequence[float]]]:
    """Follows a path at an even speed, by the clock. Pause briefly before asking for each step.

    Args:
        path: Two or more points. The pointer is at the first.
        seconds: How long the whole way should take.

    Yields:
        The points that are due by now. Together they hold every later point of the path.
    """
    distances = list(accumulate((math.dist(*leg) for leg in pairwise(path)), initial=0.0))
    began, share, ahead = monotonic(), 0.0, 1
    while (share := min(share + 1 / _MIN_STEPS, (monotonic() - began) / seconds)) < 1:
        reached, due = share * distances[-1], []
        while ahead < len(path) - 1 and distances[ahead] <= reached:
            due.append(path[ahead])
            ahead += 1
        length = distances[ahead] - distances[ahead - 1]
        part = (reached - distances[ahead - 1]) / length if length else 0
        (x, y), (to_x, to_y) = path[ahead - 1], path[ahead]
        yield [*due, (x + (to_x - x) * part, y + (to_y - y) * part)]
    yield list(path[ahead:])
