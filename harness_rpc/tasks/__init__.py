"""Tasks that are scored on the run's side, by an episode's final state.

`__init__.pyi` lists the public names. Each is imported on first use: a worker needs no client.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
