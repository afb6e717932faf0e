"""Cards, `hicbayes doctor` and the checks before a first job, with stand-ins for nvidia-smi and CuPy."""

import errno
import fcntl
import os
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from hicbayes.campaign import cards, logs, needs, running
from hicbayes.cli import main
from hicbayes.kernels import cards as nvidia_smi
from hicbayes.kernels import device
from hicbayes.machine import installing
from hicbayes.support.errors import HicbayesError


@pytest.mark.parametrize(
    ("visible", "expected"),
    [("-1", ""), ("", ""), ("1,0", "GPU-bb GPU-aa"), ("0,7,1", "GPU-aa"), ("GPU-b", "GPU-bb"), ("MIG-c", "MIG-c")],
)
def test_cards_are_named_by_uuid(monkeypatch, visible, expected):
    monkeypatch.setattr(nvidia_smi, "query", lambda fields: "GPU-aa\nGPU-bb\n")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert nvidia_smi.visible_uuids() == expected.split()


@pytest.mark.parametrize(
    ("card", "wanted"),
    [
        ("580.65.06, 7.0", "cuda12"),
        ("535.1, 9.0", "cuda12"),
        ("580.65.06, 9.0", "gpu`|cuda13"),
        ("470.8, 8.0", "device: cpu"),
    ],
)
def test_the_advice_fits_the_card_and_the_driver(monkeypatch, card, wanted):
    monkeypatch.setattr(installing, "query", lambda fields: f"{card}\n")
    assert any(word in installing.advice() for word in wanted.split("|"))
    assert ("cuda12" in installing.advice()) == (wanted == "cuda12")


@pytest.fixture
def cupy(monkeypatch):
    stand_in = MagicMock(__spec__="cupy")
    stand_in.cuda.runtime.memGetInfo.return_value = 2**33, 2**34
    for name in "cupy", "cupyx", "cupyx.scipy", "cupyx.scipy.ndimage":
        monkeypatch.setitem(sys.modules, name, stand_in)
    monkeypatch.setattr(device, "_gpu", device._gpu.__wrapped__)
    return stand_in


def test_jax_keys_its_cache_by_the_instruction_sets():
    """Nodes of different kinds share that cache, and would crash on each other's programs."""
    import jax
    from jax._src.lib import xla_client

    described = xla_client.get_topology_for_devices(jax.devices("cpu")).serialize()
    assert b"+sse2" in described or b"+neon" in described


def test_a_card_without_memory_pools_works(cupy):
    cupy.cuda.runtime.deviceGetAttribute.return_value = 0
    cupy.cuda.runtime.deviceGetMemPool.side_effect = RuntimeError("operation not supported")
    assert device.select_device("gpu").name == "gpu"
    cupy.cuda.set_allocator.assert_called_once_with(None)


def test_a_job_lets_go_of_a_card_that_cupy_refuses(cupy, monkeypatch):
    cupy.arange.side_effect = RuntimeError("the driver is too old")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(cards, "visible_cards", lambda: {f"GPU-{os.getpid()}": 1})
    monkeypatch.setattr(running, "claim_card", cards.claim_card.__wrapped__)
    plan = SimpleNamespace(campaign=SimpleNamespace(device="auto"))
    job = SimpleNamespace(resources=MagicMock(mem_mb=1000, get={}.get))
    assert running.device_of(job, plan) == "cpu"
    assert cards._try_to_claim(cards.visible_cards(), 1)
    job.resources.get = {"gres": "gpu:v100:1"}.get
    with pytest.raises(HicbayesError, match="the driver is too old"):
        running.device_of(job, plan)


def test_without_locks_a_silent_job_counts_as_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", MagicMock(side_effect=OSError(errno.ENOLCK, "no locks")))
    (log := tmp_path / "job.log").touch()
    logs.record_of(log).write_text('{"state": "running", "host": "node7", "began": 1}')
    assert logs.read(log).state == "running"
    os.utime(log, (time.time() - 200,) * 2)
    assert logs.read(log).cause == logs.KILLED


def test_the_doctor_and_a_campaign_both_notice_a_missing_compiler(monkeypatch, capsys):
    main(["doctor"])
    assert "A campaign can run here" in capsys.readouterr().out
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(SystemExit, match="cannot run here"):
        main(["doctor"])
    assert "there is no no-such-compiler" in capsys.readouterr().out
    with pytest.raises(HicbayesError, match="no-such-compiler"):
        needs.require({"events": {}}, "cpu", here=True, own_compiler=False)


def test_a_campaign_notices_an_unusable_cache(monkeypatch):
    monkeypatch.setenv("HICBAYES_CACHE", f"{__file__}/cache")
    with pytest.raises(HicbayesError, match="Set HICBAYES_CACHE"):
        needs.require({"events": {}}, "cpu", here=True, own_compiler=False)
