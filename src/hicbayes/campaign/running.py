"""What every Snakemake script does around its job: settings, log, device and errors."""

import contextlib
import gc
import importlib.util
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hicbayes.campaign import logs
from hicbayes.campaign.cards import claim_card
from hicbayes.campaign.plan import Plan
from hicbayes.campaign.snapshot import plan_of, require_unchanged
from hicbayes.kernels.device import select_device
from hicbayes.machine.installing import advice
from hicbayes.store.records import write_failure
from hicbayes.support.cache import cache_folder
from hicbayes.support.errors import HicbayesError, NoResult

# With Python's 700, it would search the many objects of the libraries for cycles again and again.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
# XLA's older code generator for CPUs compiles in little over half the time, and its programs run as fast.
_XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters"


@contextlib.contextmanager
def job(snakemake: Any) -> Iterator[Plan]:
    """The report can do without an `optional` job. If that has no result, it writes the cause instead."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    expected_seconds, optional = snakemake.resources.get("expected_seconds", 0), snakemake.params.get("optional", False)
    logging_to = logs.writing(Path(snakemake.log[0]), snakemake.rule, expected_seconds, optional)
    with logging_to, threadpool_limits(snakemake.threads):
        plan, output = plan_of(snakemake.config["snapshot"]), Path(snakemake.output[0])
        require_unchanged(snakemake.config["snapshot"], plan, output)
        try:
            yield plan
        except NoResult as error:
            if optional:
                write_failure(str(error), output)
            raise
    gc.freeze()  # so that the process ends without a last search


def asks_for_gpu(resources: Any) -> bool:
    return bool(resources.get("gpu")) or "gpu" in str(resources.get("gres"))


def device_of(snakemake: Any, plan: Plan) -> str:
    """A job that a profile gave a GPU must use it, whatever the config says. Call before CUDA starts.

    CuPy judges the card for JAX too. The result is `auto` if JAX may use it, but need not.
    """
    device = "gpu" if asks_for_gpu(snakemake.resources) else plan.campaign.device
    if device == "cpu" or (device == "auto" and not importlib.util.find_spec("cupy")):
        return "cpu"
    # A job's largest arrays are on the card, so its request for memory also bounds what it needs there.
    claim = claim_card(snakemake.resources.mem_mb)
    if select_device(device).name == "gpu":
        return device
    for lock in claim:
        lock.close()
    return "cpu"


def start_jax(device: str) -> None:
    """Call before JAX is imported."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # other jobs may share the card
    if device == "cpu":  # a job has one core, and XLA's threads would cost it a third of its time
        os.environ.setdefault("PJRT_NPROC", "1")
    if device != "gpu":
        os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)
    # JAX's keys hold the model of the CPU and all its instruction sets, so unlike nodes can share this folder.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    import jax

    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    elif device == "gpu":
        try:
            jax.devices("gpu")
        except RuntimeError as error:
            raise HicbayesError(f"no GPU can be used: JAX reports {error} {advice()}") from None
    else:  # JAX warns of a card that it has no plug-in for
        logging.getLogger("jax._src.xla_bridge").setLevel(logging.ERROR)
