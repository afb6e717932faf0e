"""What all figures share."""

from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's, for colour blindness
PRIOR_COLOUR = "#dddddd"


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure
    numbers: pd.DataFrame  # that it shows


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def canvas(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")
