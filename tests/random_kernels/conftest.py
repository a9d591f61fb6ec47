from contextlib import closing

import pytest

from tests.random_kernels.checking import RewriteChecker
from tests.random_kernels.drivers import build_watch_plugin


@pytest.fixture(scope="package")
def checker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drivers")
    with closing(RewriteChecker(folder, build_watch_plugin(folder))) as opened:
        yield opened
