"""The process that forks a fresh one for each episode's agent.

It loads the client once and then does nothing else: it runs no agent's code, opens no channel and
never sees a run's token. So a fork is cheap, has no thread to lose and inherits no secret. The
agent's module is imported in the fork, where its globals and random generators start anew.
"""

import atexit
import contextlib
import gc
import inspect
import io
import json
import os
import socket
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

import harness_rpc.client
from harness_rpc import processes
from harness_rpc.errors import EpisodeEnded, HarnessError
from harness_rpc.packages.importing import describe_exception, import_object

MAX_MESSAGE_BYTES = 1 << 16
_MAX_ERROR_BYTES = 2000


def serve(control: socket.socket, reference: str, folder: Path) -> None:
    """Answers each request, an attachment and a log's descriptor, with how the agent ended."""
    processes.adopt_orphans()
    gc.freeze()
    control.sendall(b"\n")
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, MAX_MESSAGE_BYTES, 1)
        if not request:
            return
        last_words, mouth = os.pipe()
        if (pid := os.fork()) == 0:
            control.close()
            os.close(last_words)
            _be_agent(reference, folder, json.loads(request), descriptors[0], mouth)
        os.close(descriptors[0])
        returncode = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        processes.kill_descendants()
        os.write(mouth, b"\n")  # The read below must not wait for an agent that said nothing.
        said = os.read(last_words, _MAX_ERROR_BYTES).decode(errors="replace").partition("\n")[0]
        os.close(mouth)
        os.close(last_words)
        error = (said or f"the agent {processes.describe_exit(returncode)}") if returncode else None
        control.sendall(json.dumps(error).encode())


def _be_agent(
    reference: str, folder: Path, attachment: dict[str, str], log: int, mouth: int
) -> NoReturn:
    pid, status = os.getpid(), 1
    try:
        os.setsid()
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        os.environ.update(attachment)
        if random := sys.modules.get("numpy.random"):
            random.seed()
        if reference != "idle":
            _play(import_object(reference, folder), attachment)
        status = 0
    except BaseException as error:
        if isinstance(error, EpisodeEnded) or (isinstance(error, SystemExit) and not error.code):
            status = 0
        elif os.getpid() == pid:
            cause = str(error) if not attachment and isinstance(error, HarnessError) else None
            text = cause or f"the agent raised {describe_exception(error)}"
            os.write(mouth, text.encode(errors="replace")[:_MAX_ERROR_BYTES])
            traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            _wind_down()
        os._exit(status)


def _play(agent: Any, attachment: dict[str, str]) -> None:
    """With no attachment, to have imported the agent is all that was asked."""
    if not attachment:
        return
    if inspect.iscoroutinefunction(agent):
        import asyncio

        asyncio.run(_play_async(agent, attachment))
    else:
        agent(harness_rpc.client.attach(attachment))


async def _play_async(agent: Any, attachment: dict[str, str]) -> None:
    from harness_rpc import aio

    await agent(await aio.attach(attachment))


def _wind_down() -> None:
    """What a normal exit owes the agent, without its wait for threads and its slow teardown."""
    atexit._run_exitfuncs()
    # What was frozen is not listed, so these are the agent's own objects.
    for file in [each for each in gc.get_objects() if issubclass(type(each), io.IOBase)]:
        with contextlib.suppress(Exception):
            file.flush()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2], Path(sys.argv[3]))
