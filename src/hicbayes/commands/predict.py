"""hicbayes predict"""

import argparse
import sys
from typing import Any

from hicbayes.campaign.finished import FinishedCampaign
from hicbayes.config import Campaign
from hicbayes.config.loading import parse, put_parameter
from hicbayes.emulator.prediction import summarise
from hicbayes.store.files import as_csv
from hicbayes.support.errors import HicbayesError

_COLUMNS = ["system", "observable", "centrality_low", "centrality_high", "value", "error", "q05", "q95"]


def _changes(assignments: list[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name, value in map(parse, assignments):
        if (name := name.removeprefix("parameters.")).partition(".")[0] in Campaign.model_fields:
            raise HicbayesError("an emulator can change only the parameters: other settings need a new campaign")
        changes = put_parameter(changes, name, value)
    return changes


def run(options: argparse.Namespace) -> None:
    predictions = FinishedCampaign(options.campaign).predict(_changes(options.set) or None)
    sys.stdout.write(as_csv(summarise(predictions).to_dataframe()[_COLUMNS]))
