"""The job that trains the network."""

from hicbayes.cache import digest
from hicbayes.campaign.plan import FIRST, LAST, Plan
from hicbayes.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read, write
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.training import train


def surrogate(plan: Plan) -> None:
    campaign = plan.campaign
    paths = {path: plan.learnt(name) for name in campaign.systems for path in plan.event_stores(name, "training")}
    earlier = [plan.branches[FIRST].surrogate()] if plan.two_rounds and plan.branch == LAST else []
    inputs = digest(
        plan.key("surrogate"), *(str((path / "zarr.json").stat().st_mtime_ns) for path in [*paths, *earlier])
    )
    checkpoint = Checkpoint(plan.surrogate().with_suffix(".checkpoint"), inputs)
    network = train(
        ((system, read(schemas.EVENTS, path)) for path, system in paths.items()),
        plan.quantities,
        campaign.surrogate,
        campaign.model.tau_0,
        stream(campaign.seed, "surrogate"),
        read(schemas.SURROGATE, *earlier) if earlier else None,
        checkpoint,
    )
    write(network, schemas.SURROGATE, plan.surrogate(), campaign)
    checkpoint.path.unlink(missing_ok=True)
