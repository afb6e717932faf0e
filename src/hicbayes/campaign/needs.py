"""Checks, before the first job, that this machine has what the jobs will need."""

from collections.abc import Mapping
from typing import Any

from hicbayes.campaign.running import asks_for_gpu
from hicbayes.machine import probes
from hicbayes.machine.installing import missing_gpu_packages
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log

_NETWORK_RULES = {"surrogate", "observables", "truth_observables"}


def _cupy_works() -> bool:
    if "CuPy" in missing_gpu_packages():
        return False
    try:
        probes.cupy()
    except HicbayesError as error:
        log.warning(f"The jobs run on the CPU, since {error}")
        return False
    return True


def require(resources: Mapping[str, Any], device: str, here: bool, own_compiler: bool) -> None:
    """`resources` are those of a job of each rule that will run. A cluster's nodes share only the packages."""
    on_device = {rule: own for rule, own in resources.items() if rule in {"events", *_NETWORK_RULES}}
    if not on_device:
        return
    demanded = device == "gpu" or any(map(asks_for_gpu, on_device.values()))
    if demanded:
        probes.gpu_packages()
    if not here:
        return
    on_gpu = bool(probes.cupy()) if demanded else device == "auto" and _cupy_works()
    if on_gpu and on_device.keys() & _NETWORK_RULES and not missing_gpu_packages():
        probes.jax(on_gpu=True)
    if "events" in on_device:
        probes.cache(with_library=not (on_gpu or own_compiler))
