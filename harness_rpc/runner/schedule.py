"""Which episode a free slot plays next."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator

from harness_rpc.runner.summary import Episode


class Schedule:
    """A slot stays with its task while seeds remain, as a new task costs a new worker."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        self._seeds = OrderedDict[str, deque[int]]()
        self._lock = threading.Lock()
        for task, seed in episodes:
            self._seeds.setdefault(task, deque()).append(seed)

    def __bool__(self) -> bool:
        return bool(self._seeds)

    def put_back(self, episode: Episode) -> None:
        with self._lock:
            self._seeds.setdefault(episode.task, deque()).appendleft(episode.seed)
            self._seeds.move_to_end(episode.task, last=False)

    def for_one_slot(self) -> Iterator[Episode]:
        task = None
        while True:
            with self._lock:
                if not self._seeds:
                    return
                if task is None or task not in self._seeds:
                    # Tasks that no slot has begun come first; then the slots help each other.
                    task = next(iter(self._seeds))
                    self._seeds.move_to_end(task)
                seed = self._seeds[task].popleft()
                if not self._seeds[task]:
                    del self._seeds[task]
            yield Episode(task, seed)
