"""Gives each job a GPU of its own: a job sizes its batches to all the free memory of its card."""

import errno
import functools
import os
import socket
import subprocess
import time

from hicbayes.progress import log


def visible_cards() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return chosen.replace(",", " ").split()
    try:
        command = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []  # CUDA itself will say what is wrong


@functools.cache  # keeps the claim until the process ends
def claim_card() -> socket.socket:
    """Waits for a card that no other job has, and hides the rest from this process."""
    # An abstract socket's name is a lock for all users of a machine, which leaves no file and ends with its process.
    claim, cards = socket.socket(socket.AF_UNIX), visible_cards()
    allocation = os.environ.get("SLURM_JOB_ID", "")  # SLURM can number each job's cards from 0
    waited = False
    while cards:
        for card in cards:
            try:
                claim.bind(f"\0hicbayes/{allocation}/{card}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                os.environ["CUDA_VISIBLE_DEVICES"] = card
                return claim
        if not waited:
            log.info("waiting for a free GPU")
        waited = True
        time.sleep(0.5)
    return claim
