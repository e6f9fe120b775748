"""An OpenGL context that needs no screen."""

import os
import sys
from importlib import import_module
from typing import Any

from harness_rpc import MissingDependency

from .engine import mujoco

_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "software")


def open_context() -> tuple[Any, dict[str, Any]]:
    """Gives the context, made current, and what draws in it.

    MuJoCo's EGL takes the first GPU of CUDA_VISIBLE_DEVICES by asking each EGL device for its CUDA
    number, as the two count differently. With no GPU it comes to Mesa's software device.
    """
    api = os.environ.get("MUJOCO_GL", "").lower() or ("egl" if sys.platform == "linux" else "")
    try:
        backend = import_module("mujoco.egl") if api == "egl" else mujoco
        context = backend.GLContext(1, 1)
        context.make_current()
        gl = import_module("OpenGL.GL")
        device = gl.glGetString(gl.GL_RENDERER).decode()
    except Exception as error:  # each missing library fails in a way of its own
        raise MissingDependency(
            f"cameras need OpenGL without a screen ({' '.join(str(error).split())[:200]}): "
            "run sudo apt install libegl1 libgl1 libopengl0 libgl1-mesa-dri"
        ) from error
    gpu = not any(name in device.lower() for name in _SOFTWARE)
    return context, {"api": api or "native", "device": device, "gpu": gpu}
