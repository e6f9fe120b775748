from tests.runner.conftest import project  # noqa: F401
