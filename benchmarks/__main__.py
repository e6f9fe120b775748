"""Runs benchmark suites and writes their results into docs/performance.md."""

import argparse
import importlib
import inspect
import pkgutil

from benchmarks import report, scenes, suites
from benchmarks.options import Options

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def parse_arguments() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
    add("-s", "--scenes", default="*", help=f"only these, with commas: {', '.join(scenes.NAMES)}")
    add("-c", "--contenders", default="*", help="only these, with commas; * matches any text")
    add("-e", "--effort", type=float, default=1, help="sample this many times as long")
    add("-n", "--no-write", action="store_true", help="only print, as with -s or -c")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"no suite is called {name!r}; there are {', '.join(SUITES)}")
    for pattern in arguments.scenes.split(","):
        if not Options(scene_patterns=(pattern,)).scenes(scenes.NAMES):
            parser.error(f"no scene is called {pattern!r}; there are {', '.join(scenes.NAMES)}")
    return arguments.suites or SUITES, Options(
        scene_patterns=tuple(arguments.scenes.split(",")),
        contender_patterns=tuple(arguments.contenders.split(",")),
        effort=arguments.effort,
        write=not arguments.no_write and arguments.scenes == arguments.contenders == "*",
    )


def run_suite(name: str, options: Options) -> None:
    suite = importlib.import_module(f"{suites.__name__}.{name}")
    heading, _, method = inspect.getdoc(suite).partition("\n")
    parts = [f"## {heading}", method.strip()]
    print(parts[0], end="\n\n", flush=True)
    for part in filter(None, map(str, suite.run(options))):
        print(part, end="\n\n", flush=True)
        parts.append(part)
    if options.write:
        command = name if options.effort == 1 else f'"{name} -e {options.effort:g}"'
        parts.append(f"Measured by `make bench ARGS={command}` on {report.hardware()}.")
        page = report.PAGE.read_text(encoding="utf-8")
        page = report.with_section(page, name, "\n\n".join(parts))
        report.PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    names, options = parse_arguments()
    for name in names:
        run_suite(name, options)
