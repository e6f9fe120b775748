"""A worker's process. `launch` sends its settings through standard input, and reads how the start
went; `harness serve` names a descriptor that holds them, and a person reads the result."""

import sys
import traceback
from typing import TYPE_CHECKING, Any

from harness_rpc.addresses import is_loopback
from harness_rpc.errors import HarnessError
from harness_rpc.server.binding import advertised
from harness_rpc.server.process import ServerProcess

if TYPE_CHECKING:
    from harness_rpc.server.serving import Listening


def main() -> None:
    from_serve = len(sys.argv) > 1

    def describe(listening: "Listening") -> dict[str, Any]:
        host = advertised(listening.host)
        line: dict[str, Any] = {"worker": listening.name, "address": [host, listening.port]}
        if settings.fingerprint:
            line["fingerprint"] = settings.fingerprint
        elif not is_loopback(listening.host):
            line["plaintext"] = True
        return line if from_serve else {**line, "lane": listening.lane, "copies": listening.copies}

    process = ServerProcess()
    try:
        settings = process.read_settings(int(sys.argv[1]) if from_serve else None)
        process.serve(settings, describe)
    except HarnessError as error:
        if from_serve:
            print(f"harness: {error}", file=sys.stderr)
        else:
            if error.__cause__:
                traceback.print_exception(error.__cause__)
            process.announce({"error": type(error).__name__, "message": str(error)})
        process.exit(2)
    process.exit()


main()
