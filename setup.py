"""Declares the extensions: native/NAME.pyx becomes harness_rpc.NAME."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(
        f"harness_rpc.{source.stem}",
        [str(source)],
        include_dirs=["native"],
        depends=["native/simd.h"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=["-O3", "-g0", "-Wall", "-Wextra", "-Wno-unused-parameter"],
    )
    for source in sorted(Path("native").glob("*.pyx"))
]
setup(
    ext_modules=cythonize(extensions, build_dir="build", include_path=["native"]),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
