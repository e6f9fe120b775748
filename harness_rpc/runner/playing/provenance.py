"""The versions and hashes that say what ran."""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

from harness_rpc import __version__, packages
from harness_rpc.packages.contents import content_hash
from harness_rpc.runner.agents.isolation import gaps
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.runner.results.manifest import StartInfo


def describe_start(plan: RunPlan) -> StartInfo:
    code = packages.provenance(plan.bench) if plan.bench else {"harness": {"version": __version__}}
    agent = plan.agent
    sources = [*map(Path, agent.files), *(_source(m, Path(agent.folder)) for m in agent.modules)]
    if hashes := [content_hash(source, (".py",)) for source in sources if source]:
        code["agent"] = {"code_sha256": " ".join(hashes)}
    return StartInfo(slots=plan.slots, gpus=plan.gpus, code=code, gaps=tuple(gaps(plan)))


def _source(module: str, folder: Path) -> Path | None:
    """The folder of the innermost package that holds a module, or a lone module's file."""
    top, *rest = module.split(".")
    spec = PathFinder.find_spec(top, [str(folder)])
    if spec is None:
        # Asking the finders for a top-level name runs none of its code.
        spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    if spec is None or not spec.submodule_search_locations:
        return Path(spec.origin) if spec and spec.has_location and spec.origin else None
    package = Path(next(iter(spec.submodule_search_locations)))
    for part in rest:
        if (package / part).is_dir():
            package /= part
    return package
