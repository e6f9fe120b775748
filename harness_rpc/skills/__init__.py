"""What an agent can do on any worker of a kind, and the same as tools for a model."""

from harness_rpc.skills.base import Skills, X, Y, tool
from harness_rpc.skills.browser import Browser
from harness_rpc.skills.desktop import Desktop
from harness_rpc.skills.elements import Element, Window
from harness_rpc.skills.errors import ChannelClash, NoMatch, NoPath, Rejected, SkillError
from harness_rpc.skills.game import Game
from harness_rpc.skills.geometry import pixel_to_world
from harness_rpc.skills.loading import skills_for
from harness_rpc.skills.replies import Reply
from harness_rpc.skills.robot import Robot
from harness_rpc.skills.screens import Screen
from harness_rpc.skills.toolbox import Toolbox

__all__ = [
    "Browser",
    "ChannelClash",
    "Desktop",
    "Element",
    "Game",
    "NoMatch",
    "NoPath",
    "Rejected",
    "Reply",
    "Robot",
    "Screen",
    "SkillError",
    "Skills",
    "Toolbox",
    "Window",
    "X",
    "Y",
    "pixel_to_world",
    "skills_for",
    "tool",
]
