"""The names of the tasks. The run needs them before Meta-World's environment is built."""

from harness_rpc import ConfigError, suggest

_MT10 = """
    reach push pick-place door-open drawer-open drawer-close button-press-topdown peg-insert-side
    window-open window-close
"""
_OTHERS = """
    assembly basketball bin-picking box-close button-press button-press-topdown-wall
    button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble door-close
    door-lock door-unlock faucet-close faucet-open hammer hand-insert handle-press
    handle-press-side handle-pull handle-pull-side lever-pull peg-unplug-side pick-out-of-hole
    pick-place-wall plate-slide plate-slide-back plate-slide-back-side plate-slide-side push-back
    push-wall reach-wall shelf-place soccer stick-pull stick-push sweep sweep-into
"""
MT10 = [f"{name}-v3" for name in _MT10.split()]
MT50 = sorted([*MT10, *(f"{name}-v3" for name in _OTHERS.split())])
_GROUPS = {"mt10": MT10, "mt50": MT50} | {task: [task] for task in MT50}


class MetaWorldHooks:
    """Expands the groups of tasks."""

    def expand_tasks(self, tasks: list[str]) -> list[str]:
        for name in tasks:
            if name.lower() not in _GROUPS:
                raise ConfigError(f"metaworld has no task {name!r}; {suggest(name, _GROUPS)}")
        return [task for name in tasks for task in _GROUPS[name.lower()]]
