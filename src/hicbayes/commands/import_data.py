"""hicbayes import-data"""

import argparse
import csv
import logging
import math
import sys

from hicbayes.errors import HicbayesError
from hicbayes.experiment.hepdata.reading import find_column, printable
from hicbayes.experiment.hepdata.series import rows_of
from hicbayes.experiment.own import COLUMNS
from hicbayes.tables import as_text, read_text

log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    text, scale = read_text(options.file), options.scale
    try:
        rows = rows_of(find_column(text, options.table, options.column))
    except HicbayesError as error:
        raise HicbayesError(f"{options.file}: {error}") from None
    if not scale or not all(math.isfinite(number * scale) for row in rows for number in row[2:]):
        raise HicbayesError(f"--scale must not be 0, and must leave every number finite: it is {scale:g}")
    if not (options.system and options.observable):
        log.info("Give --system and --observable to fill in the first two columns, which a fit needs.")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    for low, high, value, *errors in rows:
        cells = [options.system, options.observable, low, high, value * scale]
        writer.writerow(map(_cell, cells + [error * abs(scale) or "" for error in errors]))


def _cell(content: float | str) -> str:
    if not isinstance(content, str):
        return f"{content:.12g}"
    return as_text(printable(content))
