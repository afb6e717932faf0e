"""TRENTo and free streaming against the output of the Duke group's programs."""

import numpy as np
import pandas as pd

from hicbayes.commands.initial_states import initial_states
from hicbayes.config import load
from hicbayes.profiles.evolving import evolve_with_snapshots
from hicbayes.profiles.profile import Profile
from verification import DEVICE, REFERENCES, Result, relative_l2

FOLDER = REFERENCES / "standard"
NUCLEI = {  # TRENTo's own
    "p": "p",
    "Pb": {"nucleons": 208, "radius": 6.62, "diffuseness": 0.546},
    "U": {"nucleons": 238, "radius": 6.81, "diffuseness": 0.6, "beta_2": 0.28, "beta_4": 0.093},
}


def settings_of(options):
    """From TRENTo's command line."""
    projectile, target, _, *words = options.split()
    given = dict(zip(words[::2], map(float, words[1::2]), strict=True))
    collision = {
        "projectile": NUCLEI[projectile],
        "target": NUCLEI[target],
        "energy": 2760,
        "sigma_nn": 10 * given["-x"],
    }
    values = {"norm": given["-n"], "trento_p": given["-p"], "nucleon_width": given["-w"], "d_min": given["-d"]}
    model = {"initial_state": "trento", "dx": given["--grid-step"]}
    return {"collisions.X": collision, "systems": "X", "model": model, "sigma_fluct": given["-k"] ** -0.5, **values}


def trento_pulls(run, events):
    """[class, statistic], over the errors of both samples. Ours are taken as the program's at our number of events."""
    campaign = load(settings=settings_of(run.options) | {"device": DEVICE.name})
    ours = pd.concat(initial_states((number, 2000), campaign) for number in range(events // 2000))
    ours, pulls = ours.sort_values("mult", ascending=False), []
    for _, row in pd.read_csv(FOLDER / "trento/trento_statistics.csv").query(f"run == '{run.run}'").iterrows():
        own = ours.iloc[int(events * row.centrality_low / 100) : int(events * row.centrality_high / 100)]
        found = pd.concat(
            [own[["mult", "npart", "b"]].mean(), np.sqrt((own.filter(regex=r"^e\d") ** 2).mean()).add_suffix("_rms")]
        )
        pulls.append([(value - row[name]) / row[f"{name}_err"] for name, value in found.items()])
    return np.array(pulls) / np.sqrt(1 + run.events / events)


def trento(events=20_000):
    results = []
    for run in pd.read_csv(FOLDER / "trento/trento_runs.csv").itertuples():
        pulls = trento_pulls(run, events)
        results.append(
            Result(f"TRENTo, `{run.run}`: root mean square of the pulls", np.sqrt(np.mean(pulls**2)), 1.5, False)
        )
        results.append(Result(f"TRENTo, `{run.run}`: largest of {pulls.size} pulls", np.abs(pulls).max(), 4, False))
    return results


def free_streaming():
    stored = np.load(FOLDER / "freestream/freestream_event.npz")
    model = {"pre_equilibrium": "free_streaming", "dx": float(stored["dx"]), "freeze_out": "isothermal"}
    model["equation_of_state"] = str(FOLDER / "eos/hotqcd_hrg_eos.csv")
    campaign = load(settings={"model": model, "tau_fs": float(stored["tau_fs"]), "device": DEVICE.name})
    profile, dense = Profile("event", stored["initial"].astype(float), "tau_energy"), stored["e"] > 1e-3
    _, fields = evolve_with_snapshots(profile, [float(stored["tau_fs"])], campaign)
    names = {"energy_density": "e", "bulk_pressure": "Pi"} | {
        key: key for key in ("u_x", "u_y", "pi_xx", "pi_xy", "pi_yy")
    }
    return [
        Result(f"Free streaming: `{ours}`", relative_l2(fields[ours].values[0][dense], stored[theirs][dense]), 0.01)
        for ours, theirs in names.items()
    ]
