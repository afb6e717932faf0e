import os
import shutil

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from hicbayes.campaign.running import XLA_FLAGS
from hicbayes.kernels.device import select_device
from verification import REFERENCES, ROOT

os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)  # as in the jobs
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compile_once(tmp_path_factory):
    """The tests' jobs share a cache of their own, which starts empty."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("jax")))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_thread_a_worker():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def user_files(tmp_path_factory):
    """Small files with made-up numbers, in the formats of other programs."""
    folder = tmp_path_factory.mktemp("user-files")
    shutil.unpack_archive(ROOT / "tests/user-files.tar.xz", folder, filter="data")
    return folder


@pytest.fixture
def references():
    if not REFERENCES.is_dir():
        pytest.skip(f"needs other projects' files in {REFERENCES}")
    return REFERENCES


@pytest.fixture
def gpu():
    device = select_device("auto")
    if device.name != "gpu":
        pytest.skip("needs a GPU")
    return device


@pytest.fixture
def no_gpu():
    if select_device("auto").name == "gpu":
        pytest.skip("needs a machine without a GPU")
