"""harness-rpc as a run uses it: the run resets, and an agent attaches with that episode's token."""

import contextlib

import harness_rpc
from benchmarks.contenders import BATCH, JPEG_QUALITY
from benchmarks.contenders.replay import COMMANDS

PICTURE_OPTIONS = {"lossless": {}, "jpeg": {"format": "jpeg", "quality": JPEG_QUALITY}}


def launch(transport: str, in_place: bool = False, **pace: float) -> harness_rpc.Worker:
    """`transport` is "lane" or "grpc", and is what the worker's handles will use."""
    worker = harness_rpc.launch(
        factory=f"{__package__}.replay_worker:{'InPlaceWorker' if in_place else 'ReplayWorker'}",
        options=pace,
        transport="auto" if transport == "lane" else transport,
    )
    if worker.transport != transport:
        worker.close()
        raise RuntimeError("the local lane can't be had on this host")
    return worker


@contextlib.asynccontextmanager
async def connect(
    route, transport, encoding="lossless", in_place=False, asynchronous=False, batched=False
):
    options = PICTURE_OPTIONS[encoding]

    def picture(result):
        if not result.executed:
            raise RuntimeError(f"the shield rejected a command: {result.reasons}")
        image = result.images.get("screen")
        return image if image is None or encoding == "lossless" else image.array()

    async def start(scene):
        attachment = worker.reset(task=scene).attachment() | {"HARNESS_ADDRESS": address}
        if asynchronous:
            env = await harness_rpc.aio.attach(attachment)
        else:
            env = harness_rpc.attach(attachment)

        async def tick(command):
            return picture(env.tick(command, observe=True, **options))

        async def awaited_tick(command):
            return picture(await env.tick(command, observe=True, **options))

        async def ticks(_):
            return picture(env.ticks(COMMANDS[:BATCH], observe=True, **options))

        return ticks if batched else awaited_tick if asynchronous else tick

    with launch(transport, in_place) as worker:
        host, port = worker.address.split(":")
        address = f"{host}:{route(int(port))}"
        yield start
