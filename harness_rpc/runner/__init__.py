"""Plays experiments into folders of results, and reports on them.

Each name loads on first use: a report needs no gRPC, and an agent's process needs none of this.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
