"""The chart of median tick times in docs/performance.md."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.contenders import CONTENDERS
from benchmarks.contenders.race import Results
from benchmarks.report import duration

OURS, PEER = "#1769aa", "#a9b0b8"
TITLES = {
    "none": "No image",
    "tiny": "Game, 84×84",
    "robot": "Robot, 640×480",
    "doom": "Doom, 720p",
    "web": "Scrolling page, 720p",
    "desktop": "Desktop, 1080p",
}
GROUPS = {
    "Shared memory": ("lane", "lane-in-place", "gym", "gym-no-copy"),
    "TCP, lossless": ("grpc", "dm", "openenv", "http-png"),
}


def draw(results: Results, path: Path) -> None:
    """One panel to each scene and group, with bars from zero, so that lengths are ratios."""
    figure = Figure(figsize=(11, 7.6), layout="constrained")
    figure.suptitle("Median time from a command to an RGB array. Each panel has its own scale.")
    for part, (group, names) in zip(figure.subfigures(len(GROUPS)), GROUPS.items(), strict=True):
        part.suptitle(group, x=0.01, horizontalalignment="left", fontweight="bold")
        labels = [CONTENDERS[name].title for name in names]
        colours = [OURS if CONTENDERS[name].ours else PEER for name in names]
        panels = part.subplots(2, 3, sharey=True)
        for panel, (scene, title) in zip(panels.flat, TITLES.items(), strict=True):
            times = [results[scene][name].p50 for name in names]
            bars = panel.barh(labels, times, color=colours, height=0.72)
            panel.bar_label(bars, map(duration, times), padding=3, fontsize=9)
            panel.set_title(title, loc="left", fontsize=10)
            panel.set(xticks=[], xlim=(0, max(times) * 1.3), ylim=(len(names) - 0.4, -0.6))
            panel.tick_params(length=0, labelsize=9)
            panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)
