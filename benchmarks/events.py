"""Full events, through the command that users call."""

import functools
import sys
import tempfile
from pathlib import Path

import numpy as np

import hicbayes
from benchmarks import Row, cpu_seconds, measure
from hicbayes.events import simulation
from hicbayes.events.simulation import Run
from hicbayes.kernels.device import select_device
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block
from verification import PAPER, ROOT, lead_event, matter_at

BIN = Path(sys.executable).parent
SLOWEST_CORNER = [
    "eta_over_s_min=0.22",
    "delta_eta_over_s_h=0.1",
    "p_h=2",
    "c_kn=3.3",
    "c_r=1.65",
    "k_sat=1",
    "sigma_n=0.6",
]
STREAMING = ["model.initial_state=trento", "model.pre_equilibrium=free_streaming"]
OXYGEN = "collisions.OO={nucleus: {nucleons: 16, radius: 2.608, diffuseness: 0.513}, energy: 5360}"


def simulate(events, dx, system="PbPb5020", cores=1, device="cpu", changes=()):
    with tempfile.TemporaryDirectory() as out:
        options = {"system": system, "events": events, "cores": cores, "device": device, "out": out, "seed": 2027}
        flags = [f"--{name}={value}" for name, value in options.items()]
        return measure(
            [BIN / "hicbayes", "simulate", *flags, *(f"--set={text}" for text in [f"model.dx={dx}", *changes])]
        )


def one_core(probe):
    def row(what, events, dx, **options):
        usage = simulate(events, dx, **options)
        beside = f"{usage.cpu / events / probe:.3f} of the probe each; " if probe else ""
        return Row(
            f"{events} full events, dx = {dx} fm{what}",
            f"{events / usage.cpu:.1f} per second",
            f"{beside}{usage.memory:.2f} GB",
        )

    simulate(1, 0.24)  # fills the cache
    yield row("", 200, 0.14)
    yield row(", TRENTo with free streaming", 100, 0.14, changes=STREAMING)
    yield row(", O+O with the same", 200, 0.14, system="OO", changes=[*STREAMING, OXYGEN])
    yield row("", 400, 0.24)
    yield row(", Au+Au", 400, 0.24, system="AuAu200")
    yield row(", slowest corner of the prior", 100, 0.24, changes=SLOWEST_CORNER)
    yield Row("`simulate --events 1`, start to end", f"{simulate(1, 0.14).cpu:.1f} s")
    matter_at().response.table(18)  # loads what all points share
    seconds = [
        cpu_seconds(lambda t=t: matter_at(PAPER.point(t_chem=t)).response.table(18))
        for t in np.linspace(0.135, 0.165, 7)
    ]
    yield Row("Tables for a new design point", f"{np.median(seconds):.2f} s")


def over_the_prior(points, dx):
    """Eight events at each point, as in a campaign."""
    designs = np.random.default_rng(1).uniform(
        *np.transpose([v.prior for v in PAPER.variables.values()]), (points, len(PAPER.variables))
    )
    return [Run(Block(SYSTEMS["PbPb5020"], 8, (i,), i), PAPER.at(x)) for i, x in enumerate(designs)], Model(dx=dx)


def from_python(probe):
    def row(what, events, work):
        return Row(f"{events} full events, dx = 0.14 fm, {what}", f"{events / cpu_seconds(work):.1f} per second")

    hicbayes.simulate("PbPb5020", 1, {"device": "cpu"})
    yield row("`hicbayes.simulate`", 100, lambda: hicbayes.simulate("PbPb5020", 100, {"device": "cpu"}))
    yield row("over the prior, 8 a point", 96, lambda: simulation.simulate(*over_the_prior(12, 0.14), "cpu"))
    for centrality, count in (2, 10), (70, 40):
        profiles = [lead_event(matter_at(), centrality, seed).energy_density for seed in range(count)]
        work = functools.partial(hicbayes.evolve, profiles, 0.14, {"device": "cpu"})
        yield row(f"`hicbayes.evolve` at {centrality}%", count, work)


def two_cores(probe):
    one, two = (simulate(1000, 0.24, cores=cores) for cores in (1, 2))
    yield Row(
        "1000 full events, dx = 0.24 fm, two cores",
        f"{one.wall / two.wall:.2f} times one",
        f"one: {1000 / one.wall:.1f} per second, {one.memory:.2f} GB",
    )


def many_events(probe):
    usage = simulate(10_000, 0.24, cores=2)
    yield Row("10,000 full events, dx = 0.24 fm", f"{10_000 / usage.cpu:.1f} per second", f"{usage.memory:.2f} GB")


def start_up(probe):
    yield Row("`hicbayes --help`", f"{measure([BIN / 'hicbayes', '--help']).wall:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        usage = measure(
            [BIN / "snakemake", "-n", "-s", ROOT / "Snakefile", "--configfile", ROOT / "config/paper.yaml"], cwd=folder
        )
    yield Row("A dry run of `paper`", f"{usage.wall:.1f} s")


def gpu(probe):
    from verification.cuda_compiler import SOURCES, resources

    for name in SOURCES:
        registers, spilled = resources(name)
        yield Row(f"CUDA kernel `{name}`, compiled for an H100", f"{registers} registers", f"{spilled} bytes spilled")
    device = select_device("auto")
    if device.name != "gpu":
        yield Row("Full events on a GPU", "not measured")
        return
    from cupyx.profiler import benchmark

    square = device.xp.ones((8192, 8192), np.float32)
    copy, product = (benchmark(work, n_repeat=10).gpu_times.min() for work in (square.copy, lambda: square @ square))
    card = f"{2 * square.nbytes / copy / 1e9:.0f} GB/s, {2 * len(square) ** 3 / product / 1e12:.0f} Tflop/s"
    simulate(10, 0.14, device="gpu")
    for events in (400, 4000):
        yield Row(
            f"{events} full events on the GPU, dx = 0.14 fm",
            f"{events / simulate(events, 0.14, device='gpu').wall:.0f} per second",
            card,
        )
