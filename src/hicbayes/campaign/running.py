"""What every Snakemake script does around its job: settings, log, device and errors."""

import contextlib
import logging
import os
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hicbayes.campaign.plan import Plan
from hicbayes.config import validate
from hicbayes.errors import HicbayesError
from hicbayes.progress import log


@contextlib.contextmanager
def job(snakemake: Any) -> Iterator[Plan]:
    handlers: list[logging.Handler] = [logging.StreamHandler(), logging.FileHandler(Path(snakemake.log[0]), "w")]
    logging.basicConfig(format=f"[{snakemake.rule}] %(message)s", handlers=handlers, force=True)
    log.setLevel(logging.INFO)
    start = time.monotonic()
    try:
        with threadpool_limits(snakemake.threads):
            yield Plan(validate(snakemake.config))
    except (HicbayesError, OSError) as error:
        log.error(f"failed: {error}")
        sys.exit(1)
    except Exception:
        log.exception("failed")
        sys.exit(1)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cost = f"{time.process_time():.1f} CPU seconds, {peak_bytes / 1e9:.2f} GB"
    log.info(f"finished in {time.monotonic() - start:.1f} s: {cost}")


def device_of(snakemake: Any, plan: Plan) -> str:
    """A job that a profile gave a GPU must use it, whatever the config says."""
    return "gpu" if snakemake.resources.get("gpu") else plan.campaign.device


def start_jax(device: str) -> None:
    """Call before JAX is imported."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # other jobs may share the card
    import jax

    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    elif device == "gpu":
        try:
            jax.devices("gpu")
        except RuntimeError as error:
            raise HicbayesError(
                f"no GPU can be used: JAX reports {error} Install the extra, with `uv sync --extra gpu`"
            ) from None
    else:  # JAX warns of a card that it has no plug-in for
        logging.getLogger("jax._src.xla_bridge").setLevel(logging.ERROR)
