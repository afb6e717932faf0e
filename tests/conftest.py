import pytest
from hypothesis import settings

from hicbayes.kernels.device import select_device
from verification import REFERENCES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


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
