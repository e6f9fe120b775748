"""The coroutines behind `connect`, `launch` and `attach`."""

import os
from collections.abc import Mapping
from dataclasses import replace

from harness_rpc.addresses import AddressLike, Target
from harness_rpc.client.connection import CONNECT_SECONDS, Connection, ConnectionSettings, IoBackend
from harness_rpc.client.env import ADDRESS_VARIABLE, LANE_VARIABLE, TOKEN_VARIABLE, AsyncEnv
from harness_rpc.client.spawning import Launch, TransportChoice, WorkerProcess
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import ConfigError
from harness_rpc.v1 import profile_pb2, worker_pb2
from harness_rpc.wire.rpcs import PROFILE, STATE
from harness_rpc.wire.tokens import check_token


async def open_worker(
    io: IoBackend,
    address: AddressLike,
    token: str | None,
    transport: TransportChoice,
    timeout: float | None,
) -> AsyncWorker:
    token = check_token(os.environ.get("HARNESS_WORKER_TOKEN", "") if token is None else token)
    settings = ConnectionSettings(io, str(Target.parse(address)), timeout=timeout, may_restart=True)
    return AsyncWorker(*await _connect(settings, token, _wants_lane(transport)), token)


async def start_worker(io: IoBackend, launch: Launch) -> AsyncWorker:
    wants_lane = _wants_lane(launch.transport)
    process = WorkerProcess(launch)
    try:
        address, lane = await io.to_thread(process.start)
        settings = ConnectionSettings(
            io, address, lane if wants_lane else "", launch.timeout, process.exit_reason
        )
        connection, profile = await _connect(settings, process.token, find_lane=False)
        return AsyncWorker(connection, profile, process.token, process)
    except BaseException:
        process.stop()
        raise


async def open_env(
    io: IoBackend, variables: Mapping[str, str] | None, timeout: float | None
) -> AsyncEnv:
    variables = os.environ if variables is None else variables
    if not variables.get(ADDRESS_VARIABLE) or not variables.get(TOKEN_VARIABLE):
        raise ConfigError(
            f"attach() needs {ADDRESS_VARIABLE} and {TOKEN_VARIABLE}, which `harness run` sets "
            "for its agent; to play by hand, use launch() or connect()"
        )
    token = check_token(variables[TOKEN_VARIABLE])
    address = str(Target.parse(variables[ADDRESS_VARIABLE]))
    lane = variables.get(LANE_VARIABLE)
    settings = ConnectionSettings(io, address, lane or "", timeout)
    connection, profile = await _connect(settings, token, find_lane=lane is None)
    state = await connection.call(STATE, worker_pb2.StateRequest(), token)
    return AsyncEnv(connection, profile)._bind(state, token, agent_token=token)


async def _connect(
    settings: ConnectionSettings, token: str, find_lane: bool
) -> tuple[Connection, profile_pb2.Profile]:
    """Fetches the profile. With `find_lane`, moves to the lane that it names, if that opens."""
    connection = Connection(settings)
    try:
        request = worker_pb2.ProfileRequest()
        reply = await connection.call(PROFILE, request, token, retry_timeout=CONNECT_SECONDS)
    except BaseException:
        connection.close()
        raise
    if find_lane and reply.lane:
        local = Connection(replace(settings, lane=reply.lane))
        if local.settings.lane:
            connection.close()
            connection = local
    return connection, reply.profile


def _wants_lane(transport: str) -> bool:
    if transport not in ("auto", "grpc"):
        raise ConfigError(f'transport is {transport!r}; it must be "auto" or "grpc"')
    return transport == "auto"
