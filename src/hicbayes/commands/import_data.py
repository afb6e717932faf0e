"""hicbayes import-data"""

import argparse
import csv
import logging
import math
import sys

from hicbayes.experiment.hepdata.reading import find_column, printable
from hicbayes.experiment.hepdata.series import rows_of
from hicbayes.experiment.hepdata.units import factor_of
from hicbayes.experiment.own import COLUMNS
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.support.delimited import as_text, read_text
from hicbayes.support.errors import HicbayesError

log = logging.getLogger(__name__)


def run(options: argparse.Namespace) -> None:
    text = read_text(options.file)
    try:
        column = find_column(text, options.table, options.column)
        scale, rows = factor_of(column.name) if options.scale is None else options.scale, rows_of(column)
    except HicbayesError as error:
        raise HicbayesError(f"{options.file}: {error}") from None
    if not scale or not all(math.isfinite(number * scale) for row in rows for number in row[2:]):
        raise HicbayesError(f"--scale must not be 0, and must leave every number finite: it is {scale:g}")
    if options.scale is None and scale != 1:
        log.info(f"For the unit of {column.name!r}, values and errors are multiplied by {scale:g}.")
    if options.scale is None and options.observable in OBSERVABLES:
        least, most = OBSERVABLES[options.observable].possible
        for value in (row.value * scale for row in rows if not least <= row.value * scale <= most):
            raise HicbayesError(
                f"{options.file}: {options.observable} cannot be {value:g}, but lies from {least:g} to {most:g}. "
                "Check --column, or give the factor of its unit with --scale"
            )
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
