"""What each rule of a finished campaign cost, from its logs."""

from collections import defaultdict

from benchmarks import Row
from hicbayes.campaign import logs
from hicbayes.store import schemas
from hicbayes.store.files import read


def rules(plan):
    by_rule = defaultdict(list)
    for log in logs.read_all(plan.folder).values():
        if log.state == "done":
            by_rule[log.rule].append((log.cpu_seconds, log.gigabytes))
    for rule, costs in by_rule.items():
        cpu, memory = zip(*costs, strict=True)
        yield Row(
            f"`{plan.campaign.name}`, rule `{rule}`, {len(cpu)} jobs",
            f"{sum(cpu):.0f} s",
            f"up to {max(memory):.1f} GB",
        )
    system = plan.campaign.systems[0]
    events = read(schemas.OBSERVABLES, plan.observables(system)).sizes["point"] * plan.campaign.observables.events
    seconds = logs.read(plan.log_of(plan.observables(system))).cpu_seconds
    yield Row(
        f"`{plan.campaign.name}`, surrogate events, with initial states and checks",
        f"{events / seconds:,.0f} per second",
    )
