"""Which of the user's variables a confined child gets."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

TOKEN_VARIABLES = ("HARNESS_WORKER_TOKEN", "HARNESS_HTTP_TOKEN")
"""The run's own, which no agent gets, isolated or not."""

_SETTINGS = (
    *("PATH", "HOME", "USER", "LOGNAME", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*"),
    *("PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_*", "LD_LIBRARY_PATH"),
    *("NODE_PATH", "GEM_HOME", "GEM_PATH", "JAVA_HOME"),
    *("SSL_CERT_*", "REQUESTS_CA_BUNDLE", "GRPC_*", "HARNESS_LINEAGE", "HARNESS_KEEPALIVE_*"),
    # GPUs
    *("CUDA_*", "NVIDIA_*", "NCCL_*", "HIP_*", "ROCR_*", "HSA_*", "MUJOCO_*", "PYOPENGL_PLATFORM"),
    *("PYTORCH_*", "XLA_*", "JAX_*", "TF_CPP_*", "TF_FORCE_*"),
    # Threads
    *("*_NUM_THREADS", "OMP_*", "MKL_*", "KMP_*", "TOKENIZERS_PARALLELISM"),
)
_SECRET = re.compile("KEY|TOKEN(?!IZER)|SECRET|PASS|AUTH|CREDENTIAL")  # as in NVIDIA_API_KEY


def allowed_variables(variables: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    """The usual settings among `variables`, and those whose names match one of `patterns`."""
    return {
        name: value
        for name, value in variables.items()
        if _matches(name, patterns) or (_matches(name, _SETTINGS) and not _SECRET.search(name))
    }


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
