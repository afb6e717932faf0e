"""Runs every check, and rewrites the tables and plots of docs/verification.md: `python -m verification [PART ...]`."""

import argparse
import os
import re

from verification import (
    REFERENCES,
    ROOT,
    continuity,
    convergence,
    emulation,
    equation_of_state,
    exact_flows,
    hadronisation,
    music,
    plots,
    prior_scan,
    standard,
    textbook,
)

PAGE = ROOT / "docs" / "verification.md"
CONVERGENCE_EVENTS = 400


def markdown(results):
    def number(value, percent):
        return f"{100 * value:.2g}%" if percent else f"{value:.3g}"

    lines = ["| Check | Found | Limit | |", "|---|--:|--:|---|"]
    for result in results:
        limit = "" if result.limit is None else number(result.limit, result.percent)
        verdict = "" if result.limit is None else "met" if result.passed else "**missed**"
        lines.append(f"| {result.what} | {number(result.value, result.percent)} | {limit} | {verdict} |")
    return "\n".join(lines)


def exact(processes):
    plots.gubser().savefig(PAGE.parent / "images" / "gubser.png", dpi=100)
    checks = [textbook.equations, exact_flows.bjorken, exact_flows.gubser, exact_flows.energy_balance]
    checks += [
        exact_flows.entropy_balance,
        hadronisation.direct_sum,
        hadronisation.monte_carlo,
        hadronisation.conservation,
    ]
    return markdown([result for check in checks for result in check()])


def _require_references():
    if not REFERENCES.is_dir():
        raise SystemExit(f"{REFERENCES} is absent: set HICBAYES_REFERENCES, or name the other parts")


def duke_programs(processes):
    _require_references()
    return markdown(standard.trento() + standard.free_streaming())


def jetscape_runs(processes):
    _require_references()
    return markdown(emulation.jetscape())


def other_codes(processes):
    _require_references()
    plots.against_music().savefig(PAGE.parent / "images" / "music.png", dpi=100)
    return markdown(equation_of_state.published_tables() + equation_of_state.own_table() + music.music())


def prior(processes):
    return markdown(prior_scan.whole_prior(processes))


def steps(processes):
    return markdown(continuity.scan())


def numerical_error(processes):
    table, events = convergence.run_variants(CONVERGENCE_EVENTS, processes)
    errors = convergence.errors(table)
    plots.grid_errors(errors).savefig(PAGE.parent / "images" / "convergence.png", dpi=100)
    worst = errors.groupby("observable", sort=False).agg(lambda column: column.iloc[column.abs().argmax()])
    rows = [["Largest error, in %", *worst.columns], ["---", *["--:"] * worst.shape[1]]]
    rows += [[f"`{name}`", *(f"{100 * value:+.2f}" for value in row)] for name, row in worst.iterrows()]
    return (
        markdown(convergence.summarise(errors, events)) + "\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)
    )


PARTS = {
    part.__name__: part for part in (exact, other_codes, duke_programs, jetscape_runs, prior, steps, numerical_error)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for name in options.parts or PARTS:
        print(text := PARTS[name](options.cores))
        before, _, after = re.split(f"<!-- /?{name} -->", PAGE.read_text())
        PAGE.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}")
