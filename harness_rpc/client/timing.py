"""One step that the worker is asked to time, split into its parts."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any, NamedTuple

from harness_rpc.client.blocking import Env
from harness_rpc.client.blocking_io import run_sync
from harness_rpc.client.image_options import ImageOptions, pack_image_options
from harness_rpc.client.replies import Decode, TickResult, View
from harness_rpc.frames import EncodedImage, Pixels
from harness_rpc.v1 import worker_pb2 as pb
from harness_rpc.wire.rpcs import OBSERVE, TICK, Rpc


class StepParts(NamedTuple):
    """Where a step's time went, in seconds."""

    worker: float  # the shield, and the worker's `tick`, `state` and `observe`
    waiting: float  # for a real-time worker's next period
    encode: float  # the images, in the worker's process; on the lane, their copy to shared memory
    link: float  # all the rest: the network, and both ends' handling of the messages
    decode: float  # the images, into arrays


class TimedStep(NamedTuple):
    view: View
    parts: StepParts | None  # None from a worker that is too old to time a call
    reply_bytes: int


def arrays_of(view: View) -> Mapping[str, Pixels]:
    """The view's images, with any PNG or JPEG decoded."""
    return {
        camera: image.array() if isinstance(image, EncodedImage) else image
        for camera, image in view.images.items()
    }


def timed_step(env: Env, command: object, options: ImageOptions) -> TimedStep:
    """Like `env.tick(command, **options)` or, with None for the command, `env.observe`."""
    handle, start = env._inner, perf_counter()
    rpc: Rpc = OBSERVE if command is None else TICK
    request = rpc.request(timed=True)
    if command is not None:
        handle._kind.pack(command, request.command)
    if options:
        unset: Any = dict.fromkeys(ImageOptions.__annotations__)
        pack_image_options(request.images, **(unset | options))
    decode_start = 0.0

    def read(reply: Any, decode: Decode) -> View:
        nonlocal decode_start
        decode_start = perf_counter()
        return (View if command is None else TickResult)(reply, decode)

    view = run_sync(handle._request(rpc, request, None, read))
    arrays_of(view)
    end = perf_counter()
    observation: pb.Observation = view._reply.observation
    parts = None
    if observation.HasField("timing"):
        timing = observation.timing
        remote = timing.worker_seconds, timing.waiting_seconds, timing.encode_seconds
        decoding = end - decode_start if view.images else 0.0
        parts = StepParts(*remote, end - start - decoding - sum(remote), decoding)
    return TimedStep(view, parts, view._reply.ByteSize())
