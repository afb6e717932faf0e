"""Which GPU libraries are installed, and the command that installs the right ones."""

import importlib.util
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

from hicbayes.kernels.cards import query

EXTRAS = {12: "gpu-cuda12", 13: "gpu"}
_LEAST_DRIVER = {12: 525, 13: 580}
_LEAST_CAPABILITY = {12: 7.0, 13: 7.5}


def missing_gpu_packages() -> list[str]:
    modules = {"CuPy": ["cupy"], "JAX's CUDA plug-in": [f"jax_cuda{version}_plugin" for version in EXTRAS]}
    return [name for name, own in modules.items() if not any(map(importlib.util.find_spec, own))]


def _command(extra: str) -> str:
    checkout = Path(__file__).parents[3]
    installer = (metadata.distribution("hicbayes").read_text("INSTALLER") or "").strip()
    if installer == "uv" and (checkout / "pyproject.toml").is_file():
        return shlex.join(["uv", "sync", "--project", str(checkout), "--extra", extra])
    # The extra's own requirements, since hicbayes itself may have come from a wheel that is gone.
    wanted = [line.split(";")[0].strip() for line in metadata.requires("hicbayes") or [] if f"'{extra}'" in line]
    pip = (
        ["uv", "pip", "install", "--python", sys.executable]
        if installer == "uv"
        else [sys.executable, "-m", "pip", "install"]
    )
    return shlex.join([*pip, *wanted])


def advice() -> str:
    """For the oldest card in sight. A cluster's login node has none."""
    found = re.findall(r"^(\d+)[\d.]*, (\d+\.\d+)$", query("driver_version,compute_cap"), re.MULTILINE)
    if not found:
        return (
            f"For a CUDA 12 driver or a V100, install with `{_command(EXTRAS[12])}`. "
            f"For driver {_LEAST_DRIVER[13]} or later and a newer card, with `{_command(EXTRAS[13])}`"
        )
    driver, capability = int(found[0][0]), min(float(own) for _, own in found)
    for version in sorted(EXTRAS, reverse=True):
        if driver >= _LEAST_DRIVER[version] and capability >= _LEAST_CAPABILITY[version]:
            return f"For this card and driver, install with `{_command(EXTRAS[version])}`"
    return (
        f"A GPU needs driver {_LEAST_DRIVER[12]} and compute capability {_LEAST_CAPABILITY[12]}, and this one has "
        f"{driver} and {capability}: set `device: cpu`"
    )
