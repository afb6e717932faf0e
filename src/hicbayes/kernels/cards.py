"""What nvidia-smi says of this machine's GPUs. Asking it does not start CUDA."""

import itertools
import os
import subprocess


def query(fields: str, *options: str) -> str:
    try:
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""  # CUDA itself will say what is wrong


def visible_uuids() -> list[str]:
    """CUDA numbers the cards by speed and nvidia-smi by their slots, so only a UUID means one card to both.

    A number in CUDA_VISIBLE_DEVICES is taken as nvidia-smi's. As in CUDA, the list ends at a name that is no card.
    """
    uuids, names = query("uuid").split(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if names is None:
        return uuids

    def card(name: str) -> str:
        if name.isdigit():
            return dict(enumerate(uuids)).get(int(name), "") if uuids else name
        return (
            next((uuid for uuid in uuids if uuid.startswith(name)), name) if name.startswith(("GPU-", "MIG-")) else ""
        )

    return list(itertools.takewhile(bool, (card(name.strip()) for name in names.split(","))))
