"""CPU seconds for the hydrodynamics and freeze-out surface of one event, here and in osu-hydro and MUSIC.

The peers are unmodified programs that you have built yourself. Each runs on one thread until all its matter is below
the freeze-out temperature, and its time is that of the whole process.
"""

import logging
import os
import re
import resource
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

from hicbayes import config
from hicbayes.kernels.device import CPU
from hicbayes.physics.collision import Matter
from hicbayes.physics.evolution import evolve
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.hydro.fluid import Fluid, Start
from hicbayes.physics.initial import ekrt
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.medium.lattice import analytic_s95p
from hicbayes.physics.model import Model
from verification import REFERENCES, ROOT

CELLS = 224
DX, TAU_0 = 0.14, 0.2  # fm
T_FREEZE_OUT, E_FREEZE_OUT = 0.140, 0.14324  # GeV, and GeV/fm^3 there in s95p-v1
PARAMETERS = config.load(ROOT / "config/checks/music.yaml").space.point()
OSU_HYDRO_EOS_ROWS = 100_000  # fixed when it is compiled

log = logging.getLogger(__name__)


def peer_event() -> np.ndarray:
    """The energy density [y, x] at TAU_0, in GeV/fm^3, of the b = 7.5 fm event that is compared with MUSIC."""
    stored = np.load(REFERENCES / "reference/music/b7.5_shear_bulk.npz")
    nucleons = np.array([stored["nucleons_a"], stored["nucleons_b"]], float)
    overlap = ekrt.overlap_density(nucleons, 0.5, cell_centres(CELLS, DX))
    return 40 * overlap**0.8 * (float(stored["tau0"]) / TAU_0) ** (4 / 3)


def time_hicbayes(profile: np.ndarray) -> float:
    model = Model(dx=DX, tau_0=TAU_0, equation_of_state="s95p-v1", freeze_out="isothermal", t_freeze_out=T_FREEZE_OUT)
    table = Matter(PARAMETERS, model, load_hadrons(), CPU).table

    def lifetime() -> float:
        fluid = Fluid([Start(profile, TAU_0)], table[None], [0], model, CPU)
        return evolve(fluid).history.lifetime[0]

    lifetime()  # compiles the kernels
    start = time.process_time()
    last_tau = lifetime()
    seconds = time.process_time() - start
    log.info("hicbayes: last tau %.2f fm", last_tau)
    return seconds


def _run(program: Path, folder: Path, *arguments: str) -> tuple[float, str]:
    """CPU seconds, and all that the program printed."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "HYDROPROGRAMPATH": str(folder)}  # where MUSIC seeks its EoS
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [program.resolve(), *arguments], cwd=folder, env=environment, capture_output=True, errors="replace"
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = done.stdout + done.stderr
    _require(done.returncode == 0, f"{program} failed with status {done.returncode}", output)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def _require(condition: bool, problem: str, output: str) -> None:
    if not condition:
        raise RuntimeError(f"{problem}. Its output ends:\n{output[-1000:]}")


def time_osu_hydro(program: Path, profile: np.ndarray) -> float:
    """At its default step, dx/4, with a table of s95p-v1 in place of its own equation of state."""
    profile = np.pad(profile, (0, 1 - len(profile) % 2))  # its grid has a central cell
    eta_over_s = PARAMETERS.eta_over_s_min
    # It reads one value a line, in this order, and skips a line between groups.
    settings = [
        (TAU_0, 0, 0, 0),  # from an energy density alone
        (DX / 4, DX, len(profile) // 2),
        (E_FREEZE_OUT, 1, 1),  # the surface is sought at every step and cell
        (2,),  # the 14-moment equations
        (0.154, eta_over_s, eta_over_s, 0, 0, 5 / 6),  # a constant eta/s, and tau_pi = 5 eta/(e+P)
        (PARAMETERS.t_zeta_max, PARAMETERS.zeta_over_s_max, PARAMETERS.zeta_width, 4, 5),  # the 14-moment tau_Pi
    ]
    # Even steps in e up to T = 0.5 GeV, as in its own table, above which it extrapolates.
    energy = np.linspace(*analytic_s95p().at_temperature(np.array([0.07, 0.5])).energy_density, OSU_HYDRO_EOS_ROWS)
    eos = analytic_s95p().at_energy_density(energy)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "osu-hydro.conf").write_text("\n\n".join("\n".join(map(str, group)) for group in settings) + "\n")
        np.r_[energy[[0, -1]], eos.pressure, eos.entropy_density, eos.temperature].tofile(folder / "eos.dat")
        profile.astype(np.float64).tofile(folder / "ed.dat")
        seconds, output = _run(program, folder)
        surface = np.fromfile(folder / "surface.dat")
    # Each step prints its number, tau and the largest energy density. It also exits with 0 at its time limit.
    steps = re.findall(r"^ *\d+ +(\d+\.\d+) +(\d+\.\d+) ", output, re.MULTILINE)
    _require(bool(steps) and float(steps[-1][1]) < E_FREEZE_OUT, "osu-hydro stopped before freeze-out", output)
    _require(surface.size > 0 and np.isfinite(surface).all(), "osu-hydro found no valid surface", output)
    log.info("osu-hydro: last tau %.2f fm", float(steps[-1][0]))
    return seconds


def _write_music_profile(path: Path, profile: np.ndarray) -> None:
    """Its format for IP-Glasma: eta, x, y, e, u^tau, u^x, u^y and four unused columns, with y running fastest."""
    cells = len(profile)
    rows = np.zeros((cells, cells, 11))
    rows[..., 1], rows[..., 2] = np.meshgrid(*[cell_centres(cells, DX)] * 2, indexing="ij")
    rows[..., 3], rows[..., 4] = profile.T, 1
    header = f"tau= {TAU_0} etamax= 1 xmax= {cells} ymax= {cells} deta= 0.1 dx= {DX} dy= {DX}"
    np.savetxt(path, rows.reshape(-1, 11), "%.10g", header=header)


def time_music(program: Path, profile: np.ndarray) -> float:
    """At dtau = 0.02 fm. The program must lie where MUSIC installs it, beside its folder EOS."""
    settings = {
        "mode": 2,
        "echo_level": 1,
        "Initial_profile": 8,
        "Initial_Distribution_input_filename": "profile.dat",
        "boost_invariant": 1,
        "Initial_time_tau_0": TAU_0,
        "Delta_Tau": 0.02,
        "EOS_to_use": 2,
        "Include_Shear_Visc_Yes_1_No_0": 1,
        "Shear_to_S_ratio": PARAMETERS.eta_over_s_min,
        "Include_Bulk_Visc_Yes_1_No_0": 1,
        "T_dependent_Bulk_to_S_ratio": 2,
        "bulk_viscosity_2_normalisation": PARAMETERS.zeta_over_s_max,
        "bulk_viscosity_2_peak_in_GeV": PARAMETERS.t_zeta_max,
        "bulk_viscosity_2_width_in_GeV": PARAMETERS.zeta_width,
        "Include_second_order_terms": 1,
        "Do_FreezeOut_lowtemp": 0,
        "average_surface_over_this_many_time_steps": 5,
        "eps_freeze_min": E_FREEZE_OUT,
        "eps_freeze_max": E_FREEZE_OUT,
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(program.resolve().parent / "EOS/s95p-v1.tar.gz") as tables:
            tables.extractall(folder / "EOS", filter="data")
        _write_music_profile(folder / "profile.dat", profile)
        (folder / "input").write_text("".join(f"{name} {value}\n" for name, value in settings.items()) + "EndOfData\n")
        seconds, output = _run(program, folder, "input")
        surface_bytes = sum(path.stat().st_size for path in folder.glob("surface_eps_*.dat"))
    # Some of its errors exit with status 0.
    _require("All cells frozen out" in output, "MUSIC stopped before freeze-out", output)
    _require(surface_bytes > 0, "MUSIC found no surface", output)
    log.info("MUSIC: last tau %.2f fm", float(re.findall(r"Done time step \S+ tau = (\S+)", output)[-1]))
    return seconds
