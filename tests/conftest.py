import os

from support.shared import SHARED, corpus


def pytest_configure(config):
    """Workers share one corpus, where each would otherwise prepare its own."""
    if config.getoption("numprocesses", None) and SHARED.is_dir():
        os.environ["QREWRITE_CORPUS"] = str(corpus())
