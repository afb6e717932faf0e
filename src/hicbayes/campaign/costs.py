"""What a job needs. CPU numbers are fitted to the logs of `quick` and `workstation`, GPU rates to those of an H100."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hicbayes.campaign.plan import FIRST, Plan
from hicbayes.config import Campaign
from hicbayes.surrogate.nodes import interpolated_parameters

EVENT_GB = 4 * 21e-6  # a full event, and the copies made in joining stores


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


UNKNOWN = Cost(300, 2)
CUDA_HOST_GB = 3  # an allowance for its context, libraries and compilers
# The paper's trunk on an H100, against this file's estimate for a core.
_TRAINING_SPEED_UP, _PREDICTING_SPEED_UP = 900, 400


def _events(plan: Plan, wildcards: Mapping[str, str], on_gpu: bool) -> Cost:
    plan, _ = plan.behind(wildcards["physics"], wildcards["collision"])
    events, blocks = plan.event_sets()[wildcards["set"]], int(wildcards["end"]) - int(wildcards["first"])
    count = blocks * events.per_point / events.blocks_per_point
    dx = plan.campaign.model.dx / (2 if events.purpose == "fine" else 1)
    if on_gpu:
        return Cost(
            45 + 0.12 * blocks + 0.0056 * count * max(1, 0.14 / dx) ** 2.6, 0.5 + CUDA_HOST_GB + EVENT_GB * count
        )
    return Cost(3 + 0.08 * blocks + 0.015 * count * (0.28 / dx) ** 2, 0.5 + EVENT_GB * count)


def _image(campaign: Campaign) -> Cost:
    """One image: the time to evaluate the trunk on it, and the memory to train on it."""
    network = campaign.surrogate
    depth = sum(layers / 4**index for index, layers in enumerate(network.blocks))
    activations = network.image_cells**2 * network.growth * depth
    return Cost(5e-5 + 6e-11 * activations * network.growth, 7e-9 * activations)


def _surrogate(plan: Plan, on_gpu: bool) -> Cost:
    campaign, network, image = plan.campaign, plan.campaign.surrogate, _image(plan.campaign)
    sets = [events for events in plan.event_sets().values() if events.purpose == "training"]
    count = len(campaign.systems) * sum(events.points * events.per_point for events in sets)
    start, host, speed_up = (100, CUDA_HOST_GB, _TRAINING_SPEED_UP) if on_gpu else (10 if network.epochs else 4, 0, 1)
    per_event = 4e-4 + 4e-6 * network.head_epochs * network.width / 64 + 4 * image.seconds * network.epochs / speed_up
    examples = 5e-6 * count  # without their images, which are on the disk
    store = EVENT_GB * min(count, campaign.events.per_job)
    return Cost(start + count * per_event, 1.2 + host + examples + store + network.batch * image.gigabytes)


def _averages(campaign: Campaign, points: int, on_gpu: bool) -> Cost:
    nodes, events = 16, campaign.observables.events  # initial states of each collision
    if interpolated_parameters(campaign.chain, campaign.space, campaign.system(campaign.systems[0])) is None:
        nodes, events = 2 * points, campaign.observables.fresh_events  # with their nuclei, each costs twice as much
    initial_state = _image(campaign).seconds + 1.2e-4 * max(1, campaign.surrogate.image_cells / 64) ** 2
    checks = campaign.events.check + campaign.events.per_job
    start, host = 4, 0
    if on_gpu:
        start, host, initial_state = 45, CUDA_HOST_GB, initial_state / _PREDICTING_SPEED_UP
    return Cost(
        start + events * (nodes * initial_state + 1.5e-6 * points), 1 + host + 2.5e-5 * events + EVENT_GB * checks
    )


def estimate(plan: Plan, rule: str, wildcards: Mapping[str, str], on_gpu: bool = False) -> Cost:
    plan = plan.branches[wildcards.get("branch", plan.branch)]
    campaign, chains, checks = plan.campaign, plan.campaign.posterior, plan.campaign.validation
    systems, points = (
        len(campaign.systems),
        campaign.observables.points * (2 if plan.two_rounds and plan.branch != FIRST else 1),
    )
    if not plan.has_network:
        points = max((len(table.design) for table in campaign.tables.values()), default=sum(campaign.design.points))
    matrix = (points / 800) ** 2  # the size of a Gaussian process
    inference_gigabytes = 0.9 + 0.12 * systems * matrix
    steps = chains.chains * (chains.warmup + chains.draws)
    formulae: dict[str, Callable[[], Cost]] = {
        "events": lambda: _events(plan, wildcards, on_gpu),
        "surrogate": lambda: _surrogate(plan, on_gpu),
        "observables": lambda: _averages(campaign, points + campaign.observables.held_out, on_gpu),
        "event_averages": lambda: Cost(10 + 3e-4 * sum(campaign.design.points) * sum(campaign.events.per_point), 1.5),
        "import_runs": lambda: Cost(5, 1),
        "truth_observables": lambda: _averages(campaign, sum(plan.closure_tests), on_gpu),
        "emulator": lambda: Cost(5 + 0.2 * campaign.emulator.iterations * matrix**1.5, 0.65 + 0.7 * matrix),
        "posterior": lambda: Cost(8 + 0.0008 * steps * systems * matrix, inference_gigabytes),
        "closure": lambda: Cost(
            10 + 1.5 * (int(wildcards["end"]) - int(wildcards["first"])) * systems * matrix, inference_gigabytes
        ),
        "report": lambda: Cost(8 + 6 * systems, inference_gigabytes),
        "validation_report": lambda: Cost(15 + 6 * systems, inference_gigabytes + EVENT_GB * systems * checks.events),
    }
    return formulae[rule]() if rule in formulae else UNKNOWN


def minutes_to_request(cost: Cost, attempt: int) -> int:
    """With room for a slower node, compiling, and the slowest part of the prior."""
    return math.ceil(10 + 4 * cost.seconds / 60) * 2 ** (attempt - 1)


def megabytes_to_request(cost: Cost, attempt: int) -> int:
    """With room for the two Snakemake processes that a cluster job also holds."""
    return 100 * math.ceil(5 + 15 * cost.gigabytes) * 2 ** (attempt - 1)
