"""What each rule of a finished campaign cost, from its logs."""

import re
from collections import defaultdict

from benchmarks import Row
from hicbayes.campaign.plan import LAST
from hicbayes.store import schemas
from hicbayes.store.files import read

_LAST_LINE = re.compile(r"\[(\w+)\] finished in \S+ s: (\S+) CPU seconds, (\S+) GB")


def usage(log):
    rule, cpu, memory = _LAST_LINE.findall(log.read_text())[-1]
    return rule, float(cpu), float(memory)


def rules(plan):
    by_rule = defaultdict(list)
    for log in sorted(plan.folder.glob("logs/**/*.log"), key=lambda path: path.stat().st_mtime):
        rule, *cost = usage(log)
        by_rule[rule].append(cost)
    for rule, costs in by_rule.items():
        cpu, memory = zip(*costs, strict=True)
        yield Row(
            f"`{plan.campaign.name}`, rule `{rule}`, {len(cpu)} jobs",
            f"{sum(cpu):.0f} s",
            f"up to {max(memory):.1f} GB",
        )
    system = plan.campaign.systems[0]
    events = read(schemas.OBSERVABLES, plan.observables(system)).sizes["point"] * plan.campaign.observables.events
    seconds = usage(plan.folder / f"logs/{LAST}observables/{system}.log")[1]
    yield Row(
        f"`{plan.campaign.name}`, surrogate events, with initial states and checks",
        f"{events / seconds:,.0f} per second",
    )
