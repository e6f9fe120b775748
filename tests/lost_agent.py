"""An agent that dies with keys or buttons down."""

import json
import os
import subprocess
import sys

_AGENT = """
import json, os, sys, harness_rpc
os._exit(not harness_rpc.attach().ticks(json.loads(sys.argv[1])).executed)
"""


def send_and_die(env, *commands):
    argv = [sys.executable, "-c", _AGENT, json.dumps(commands)]
    subprocess.run(argv, env=os.environ | env.attachment(), check=True)
