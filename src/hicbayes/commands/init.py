"""hicbayes init"""

import argparse
import filecmp
from pathlib import Path

from hicbayes.store import atomic
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log

# The other files of envs/ install a checkout, and so are of no use outside one.
PARTS = ("Snakefile", "workflow/**/*", "config/**/*", "profiles/**/*", "examples/*", "envs/compiler.yaml")


def template() -> Path:
    """A wheel holds a copy of the workflow. An editable install has the checkout itself."""
    package = Path(__file__).parent.parent
    return package / "template" if (package / "template").is_dir() else package.parent.parent


def run(options: argparse.Namespace) -> None:
    root, folder = template(), options.folder
    if not (root / "Snakefile").is_file():
        raise HicbayesError(f"this installation has no workflow in {root}: install hicbayes again")
    if folder.exists() and not folder.is_dir():
        raise HicbayesError(f"{folder} is a file: name a folder")
    for source in sorted(
        path for part in PARTS for path in root.glob(part) if path.is_file() and path.suffix != ".pyc"
    ):
        copy = folder / source.relative_to(root)
        if not copy.exists(follow_symlinks=False):
            atomic.copy(source, copy)
        elif not (copy.is_file() and filecmp.cmp(source, copy, shallow=False)):
            log.warning(
                f"kept your {copy}, which differs from that of hicbayes: delete it and run init again to get that"
            )
    log.info(f"In {folder.absolute()}, `snakemake --cores all` now runs config/quick.yaml.")
