"""Worlds: typed workflows that set something up, hand it to an agent, and judge the result."""

from harness_rpc.worlds.agents import AgentResult, run_agent
from harness_rpc.worlds.config import Agent, AgentConfig, ConfigPath, RunConfig, Secret
from harness_rpc.worlds.errors import (
    AgentFailed,
    AgentTimeout,
    StepLimit,
    WorldError,
    WorldTimeout,
)
from harness_rpc.worlds.registry import get_registered_worlds, get_world, register_world
from harness_rpc.worlds.world import BaseWorld, Observation, StepResult

__all__ = [
    "Agent",
    "AgentConfig",
    "AgentFailed",
    "AgentResult",
    "AgentTimeout",
    "BaseWorld",
    "ConfigPath",
    "Observation",
    "RunConfig",
    "Secret",
    "StepLimit",
    "StepResult",
    "WorldError",
    "WorldTimeout",
    "get_registered_worlds",
    "get_world",
    "register_world",
    "run_agent",
]
