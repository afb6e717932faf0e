"""Priors that lie within a design which has already been started go on with it, and so need no new events."""

import json

import numpy as np

from hicbayes.campaign.plan import Plan
from hicbayes.physics.parameters import Ranges
from hicbayes.store.atomic import write_text

_RECORD = "ranges.json"


def _request(plan: Plan) -> dict[str, object]:
    """All else that the events of the design depend on."""
    constants = {one.name: one.default for one in plan.campaign.space.parameters if not one.prior}
    return {"physics": plan.physics, "constants": constants}


def record_ranges(plan: Plan) -> None:
    if not plan.campaign.tables:
        record = _request(plan) | {"ranges": plan.campaign.space.ranges}
        write_text(json.dumps(record, indent=2), plan.design_folder / f"{plan.physics}-{_RECORD}")


def earlier_ranges(plan: Plan) -> Ranges | None:
    """The smallest such design that holds the config's own. None if there is none, or if it is that one."""
    design, wanted = plan.campaign.design, plan.campaign.space.ranges

    def holds(ranges: Ranges) -> bool:
        return ranges.keys() == wanted.keys() and all(
            low <= wanted[name][0] <= wanted[name][1] <= high and design.ranges.get(name, (low, high)) == (low, high)
            for name, (low, high) in ranges.items()
        )

    records = (json.loads(path.read_bytes()) for path in sorted(plan.folder.glob(f"design/*/*-{_RECORD}")))
    boxes = (
        {name: tuple(ends) for name, ends in one.pop("ranges").items()}
        for one in records
        if one.items() >= _request(plan).items()
    )
    best = min(
        filter(holds, boxes), key=lambda box: np.log(np.ptp(list(box.values()), axis=1) + 1e-12).sum(), default=None
    )
    return best if design.keep_ranges and best != wanted else None
