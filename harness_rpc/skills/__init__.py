"""What an agent can do on any worker of a kind, and the same as tools for a model.

`__init__.pyi` lists the public names. Each is imported on first use, to keep start-up short.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
