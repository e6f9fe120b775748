"""dm_env_rpc by its `Connection`, which is quicker than its dm_env adaptor."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2_grpc
from dm_env_rpc.v1 import dm_env_rpc_pb2 as messages
from dm_env_rpc.v1.tensor_utils import pack_tensor, unpack_tensor

from benchmarks import children
from benchmarks.contenders import encodings
from benchmarks.contenders.replay import Replay

KEYS, DX, SCREEN = 1, 2, 1
CHANNEL_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class Servicer(dm_env_rpc_pb2_grpc.EnvironmentServicer):
    def __init__(self, encoding):
        self.encoding = encoding

    def Process(self, requests, context):
        for request in requests:
            response = messages.EnvironmentResponse()
            if request.HasField("reset"):
                replay = Replay(str(unpack_tensor(request.reset.settings["scene"])))
                if replay.frames:
                    response.reset.specs.observations[SCREEN].shape[:] = replay.frame.shape
                response.reset.SetInParent()
            else:
                for action in request.step.actions.values():
                    unpack_tensor(action)
                replay.advance()
                response.step.state = messages.RUNNING
                if replay.frames:
                    # Filled in place: `pack_tensor` would copy the frame once more.
                    screen = response.step.observations[SCREEN].uint8s
                    screen.array = encodings.encode(replay.frame, self.encoding)
            yield response


@contextlib.asynccontextmanager
async def connect(route, encoding):
    async def start(scene):
        specs = stream.send(messages.ResetRequest(settings={"scene": pack_tensor(scene)})).specs
        wanted = list(specs.observations)
        shape = tuple(specs.observations[SCREEN].shape)

        async def step(command):
            request = messages.StepRequest(requested_observations=wanted)
            request.actions[KEYS].strings.array.extend(command["keys"])
            request.actions[KEYS].shape.append(-1)
            request.actions[DX].int32s.array.append(command["dx"])
            response = stream.send(request)
            if not wanted:
                return None
            return encodings.decode(response.observations[SCREEN].uint8s.array, shape, encoding)

        return step

    with (
        children.server(__name__, encoding) as port,
        grpc.insecure_channel(f"127.0.0.1:{route(port)}", CHANNEL_OPTIONS) as channel,
        connection.Connection(channel) as stream,
    ):
        yield start


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(1))
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(Servicer(sys.argv[1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    children.announce(port)
