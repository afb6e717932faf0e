"""The construction of s95p against its published tables, and what the product's own hadron table changes."""

import functools

import numpy as np
import pandas as pd

from hicbayes.events.simulation import outcomes_dataset
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics.collision import run_batch
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.hadronic.species import KAON, PION, PROTON, build_table
from hicbayes.physics.medium.eos import frozen
from hicbayes.physics.medium.lattice import equilibrium_s95p
from verification import REFERENCES, Result, largest, lead_event, matter_at


@functools.cache
def pdg05():
    return build_table(*(pd.read_csv(REFERENCES / "hadrons" / f"pdg05_{part}.csv") for part in ("species", "decays")))


def published_tables():
    results = []
    for mev in (150, 155, 160):
        eos, table = (
            frozen(equilibrium_s95p(pdg05()), pdg05(), mev / 1000),
            pd.read_csv(REFERENCES / "eos" / f"s95p-PCE{mev}-v1.csv"),
        )
        e, p, s, t = table[table.e_GeV_per_fm3 < eos.energy_density[-1]].to_numpy().T
        found = eos.at_energy_density(e)
        error = largest([found.pressure / p - 1, found.entropy_density / s - 1, found.temperature / t - 1])
        results.append(Result(f"P, s and T from the pdg05 list against s95p-PCE{mev}-v1", error, 0.002))
    return results


def own_table():
    temperatures = np.array([0.1, 0.15, 0.165, 0.2, 0.4])
    quantities = [Quantity("yield", species, 0, Cut()) for species in (PION, KAON, PROTON)]
    found = []
    for hadrons in (load_hadrons(), pdg05()):
        matter = matter_at(hadrons=hadrons, dx=0.28)
        event = outcomes_dataset(run_batch([lead_event(matter, 25)]), [matter.parameters], hadrons)
        found.append(
            np.r_[matter.eos.at_temperature(temperatures).energy_density, *measure(event, quantities).values()]
        )
    names = [f"e at {1000 * t:.0f} MeV" for t in temperatures] + [
        f"final {name}" for name in ("pions", "kaons", "protons")
    ]
    return [
        Result(f"Own hadron table against pdg05: {name}", change)
        for name, change in zip(names, found[0] / found[1] - 1, strict=True)
    ]
