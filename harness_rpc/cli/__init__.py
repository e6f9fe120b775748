"""The command `harness`. Each subcommand is the module of its name, loaded only when it is used."""

import io
import sys
from importlib import import_module

from harness_rpc import __version__
from harness_rpc.errors import ConfigError, HarnessError

COMMANDS = {
    "run": "Run an experiment or a bench, and score it",
    "report": "Summarise a run, or compare two",
    "world": "List, describe and run worlds",
    "view": "Look through a run in a local page",
    "watch": "See a worker live, or play it yourself",
    "replay": "Check that an episode repeats, or make a video of it",
    "serve": "Serve one worker",
    "mcp": "Offer one episode to an MCP client",
    "new": "Write a small package that runs at once",
    "check": "Tell what is wrong with a worker",
    "bench": "Time a worker's steps, for each transport and image format",
    "doctor": "Say what this machine lacks, and what installs it",
    "list": "List packages, benches, experiments, embodiments and worlds",
    "install": "Install a package",
    "uninstall": "Remove an installed package",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not be UTF-8
    try:
        _dispatch(sys.argv[1:])
    except HarnessError as error:
        print(f"harness: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
    except PermissionError as error:  # any path that the user names may be unreadable
        if error.filename is None:
            raise
        print(f"harness: {error.filename}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str]) -> None:
    name = arguments[0] if arguments else "--help"
    if name in COMMANDS:
        _run(name, arguments[1:])
    elif name == "help":
        _dispatch([*arguments[1:], "--help"])
    elif name == "--version":
        print(f"harness-rpc {__version__}")
    elif name in ("--help", "-h"):
        print("Usage: harness COMMAND [OPTIONS]\n")
        for command, summary in COMMANDS.items():
            print(f"  {command:<10} {summary}")
        print("\nharness COMMAND --help tells more.")
    else:
        from harness_rpc.suggestions import suggest

        raise ConfigError(f"there is no command {name!r}; {suggest(name, COMMANDS)}")


def _run(name: str, arguments: list[str]) -> None:
    import click

    command = import_module(f"{__name__}.{name}").command
    settings = {"standalone_mode": False, "show_default": True, "max_content_width": 100}
    try:
        command(arguments, f"harness {name}", help_option_names=["-h", "--help"], **settings)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort as abort:  # Click wraps both KeyboardInterrupt and EOFError in this
        raise abort.__cause__ or abort from None
