"""A worker's process. `launch` sends its settings through standard input, and hears how the start
went; `harness serve` names a descriptor that holds them, and a person reads the result."""

import sys
import traceback
from typing import TYPE_CHECKING, Any

from harness_rpc.errors import HarnessError
from harness_rpc.server.process import WorkerProcess

if TYPE_CHECKING:
    from harness_rpc.server.serving import Listening


def main() -> None:
    by_hand = len(sys.argv) > 1

    def announce(listening: "Listening") -> dict[str, Any]:
        line = {"worker": listening.name, "address": [listening.host, listening.port]}
        return line if by_hand else {**line, "lane": listening.lane}

    process = WorkerProcess()
    try:
        process.serve(process.read_settings(int(sys.argv[1]) if by_hand else None), announce)
    except HarnessError as error:
        if by_hand:
            print(f"harness: {error}", file=sys.stderr)
        else:
            if error.__cause__:
                traceback.print_exception(error.__cause__)
            process.say({"error": type(error).__name__, "message": str(error)})
        process.exit(2)
    process.exit()


main()
