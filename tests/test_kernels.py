import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest
from mock_gpu import COUNTS, MOCK_GPU, new_mock_gpu

from hicbayes.config import load
from hicbayes.events import simulation as events
from hicbayes.kernels import cpu
from hicbayes.kernels.device import CPU, REFERENCE, select_device
from hicbayes.kernels.symbols import Program
from hicbayes.physics.collision import Matter, run_events
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.hydro.fluid import Fluid
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.collisions import join
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.prehydro.starting import events_of
from hicbayes.physics.seeds import Block, blocks
from hicbayes.support.errors import HicbayesError
from verification import PAPER, ROOT, lead_collision, relative_l2
from verification.cuda_compiler import KERNELS, SOURCES, resources

POINTS = PAPER.point(), PAPER.point(eta_over_s_min=0.09, zeta_over_s_max=0, t_chem=0.16)


def spectra_on(device, dx=0.4):
    """Two events at each of two points, which a GPU takes in one batch."""
    matters = [Matter(point, Model(dx=dx), load_hadrons(), device) for point in POINTS]
    collisions = join([lead_collision(centrality) for centrality in (60, 76)])
    both = (event for matter in matters for event in events_of(collisions, matter))
    return np.array([outcome.spectra for outcome in run_events(both)])


def assert_same_events(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert relative_l2(one, other) < 1e-3


@pytest.fixture(params=["cc", "clang"])
def compiled(request, monkeypatch):
    """The CPU, with its kernels built anew by each compiler."""
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    monkeypatch.setenv("CC", request.param)
    return CPU._replace(build=lambda kernel: cpu.build(kernel))


def test_float32_kernels_match_the_float64_functions(compiled):
    assert_same_events(spectra_on(compiled), spectra_on(REFERENCE))


@pytest.mark.parametrize("architecture", ["native", "x86-64-v3"][: 1 + (platform.machine() == "x86_64")])
def test_no_number_reads_outside_a_table(compiled, architecture):
    code = """
import numpy as np
from hicbayes.kernels import cpu, program
from verification.cuda_compiler import KERNELS
for kernel in KERNELS:
    for value in np.nan, np.inf, -np.inf:
        grid = np.full((1, 16, len(kernel.fields._fields), 64), value, "f")
        tables, strips = np.ones(program.table_size(kernel), "f"), np.array([[4, 16, 32, 0, 0]], "i")
        cpu.build(kernel)(grid, grid, tables, grid.copy(), strips, np.ones(len(kernel.scalars._fields), "f"))
"""
    environment = os.environ | {"HICBAYES_MARCH": architecture, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


def test_the_gpu_path_matches_the_cpu_on_a_mock_device():
    assert_same_events(spectra_on(MOCK_GPU), spectra_on(CPU))


@pytest.mark.parametrize("card", ["mock", pytest.param("real", marks=pytest.mark.gpu)])
def test_a_gpu_returns_the_cpus_events_in_order(request, card, monkeypatch):
    device = MOCK_GPU if card == "mock" else request.getfixturevalue("gpu")
    runs = [events.Run(block, POINTS[block.number % 2]) for block in blocks(SYSTEMS["XeXe5440"], 20, 1)]
    expected = events.simulate(runs, Model(dx=0.5), "cpu")
    monkeypatch.setattr(events, "select_device", lambda name: device)
    monkeypatch.setattr(events, "_GPU_EVENTS_PER_TASK", 6)
    found = events.simulate(runs, Model(dx=0.5), "gpu")
    np.testing.assert_array_equal(found.nucleons, expected.nucleons)
    assert_same_events(found.spectrum.fillna(0).values[::2], expected.spectrum.fillna(0).values[::2])


@pytest.mark.parametrize("card", ["mock", pytest.param("real", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("model", "varied"),
    [
        ({"initial_state": "trento", "pre_equilibrium": "free_streaming"}, {"tau_fs_exponent": 0.3, "trento_p": 0.4}),
        ({"initial_state": "trento"}, {"tau_0": 0.6, "tau_pi": 3, "t_freeze_out": 0.14}),
        ({"initial_state": f"{ROOT}/examples/hot_spots.py:HotSpots"}, {"spot_size": 0.9}),
    ],
)
def test_one_batch_of_a_gpu_holds_points_that_a_cpu_runs_apart(request, card, monkeypatch, model, varied):
    """Each event has its own start time, coefficients and freeze-out."""
    device, model = MOCK_GPU if card == "mock" else request.getfixturevalue("gpu"), Model(dx=0.5, **model)
    space = load(settings={"model": model.model_dump(), **varied}).space
    points = [space.point(), space.point({name: 0.8 * value for name, value in varied.items()})]
    runs = [events.Run(Block(SYSTEMS["XeXe5440"], 10, (1,), 0), point, (5, 6)) for point in points]
    expected = events.simulate(runs, model, "cpu")
    monkeypatch.setattr(events, "select_device", lambda name: device)
    found = events.simulate(runs, model, "gpu")
    assert_same_events(*(one.spectrum.fillna(one.spectrum_tail).values for one in (found, expected)))
    assert relative_l2(*expected.final_entropy.values.reshape(2, 2)) > 1e-3


def calls_of_a_job(monkeypatch, points, copies):
    """Of one event, so many times at each of so many points. These differ too little to change the number of grids."""
    device, regrid = new_mock_gpu(), Fluid.regrid
    monkeypatch.setattr(events, "select_device", lambda name: device)
    monkeypatch.setattr(Fluid, "regrid", lambda *arguments: COUNTS.update(["grids"]) or regrid(*arguments))
    block = Block(SYSTEMS["XeXe5440"], 10, (1,), 0)
    COUNTS.clear()
    events.simulate(
        [events.Run(block, PAPER.point(s_q=1 + 1e-6 * i), (5,) * copies) for i in range(points)], Model(dx=0.4)
    )
    monkeypatch.undo()
    return COUNTS.copy()


def test_a_gpu_is_called_for_each_grid_and_point_and_hardly_for_each_event(monkeypatch):
    """Budgets, which keep a job near a tenth of the calls of version 0.4.0."""
    one, more_events, more_points = (calls_of_a_job(monkeypatch, *size) for size in [(1, 2), (1, 5), (3, 2)])
    assert one["compilations"] == more_events["compilations"] == more_points["compilations"] == len(SOURCES)
    budgets = {"launches": (300, 100, 80, 1), "synchronisations": (10, 5, 1, 0), "transfers": (25, 6, 3, 0)}
    for name, (of_job, of_grid, of_point, of_event) in budgets.items():
        assert 0 < one[name] <= of_job + of_grid * one["grids"] + of_point + 2 * of_event
        assert more_events[name] - one[name] <= 3 * of_event
        assert more_points[name] - one[name] <= 2 * of_point + 4 * of_event


@pytest.mark.gpu
@pytest.mark.parametrize("dx", [0.4, 0.14])
def test_a_real_gpu_matches_the_cpu(gpu, dx):
    assert_same_events(spectra_on(gpu, dx), spectra_on(CPU, dx))


@pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is installed on Linux only")
@pytest.mark.parametrize(("architecture", "cuda"), [("sm_70", 12), ("sm_80", 13), ("sm_90", 13)])
@pytest.mark.parametrize("kernel", SOURCES)
def test_cuda_kernels_compile_without_spills(kernel, architecture, cuda):
    registers, spilled = resources(kernel, architecture, cuda)
    assert registers > 0
    assert spilled == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is an x86 extension")
def test_avx2_kernels_are_vectorised_right_and_cached_apart(compiled, monkeypatch, tmp_path):
    native = spectra_on(CPU)
    monkeypatch.setenv("HICBAYES_MARCH", "x86-64-v3")
    assert_same_events(spectra_on(compiled), native)
    monkeypatch.setenv("HICBAYES_CACHE", str(tmp_path))
    for kernel in KERNELS:
        cpu.build(kernel)
    for library in tmp_path.iterdir():
        assembly = subprocess.run(["objdump", "-d", library], capture_output=True, text=True, check=True).stdout
        assert "zmm" not in assembly
        assert "vsqrtss" not in assembly
        assert any("vsqrtps" in line and "ymm" in line for line in assembly.splitlines())
    monkeypatch.setenv("HICBAYES_MARCH", "x86-64-v2")
    cpu.build(KERNELS[0])
    assert len(list(tmp_path.iterdir())) == len(KERNELS) + 1


def test_jobs_that_compile_at_once_do_not_collide(tmp_path):
    code = "from verification.cuda_compiler import KERNELS; from hicbayes.kernels import cpu; cpu.build(KERNELS[0])"
    environment = os.environ | {"HICBAYES_CACHE": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    jobs = [subprocess.Popen([sys.executable, "-c", code], env=environment) for _ in range(3)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert len(list(tmp_path.iterdir())) == 1


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(HicbayesError, match="no-such-compiler"):
        cpu.build(KERNELS[0])


def test_a_kernel_cannot_branch():
    with pytest.raises(TypeError, match="branch"):
        bool(Program().define("x"))


def test_gpu_never_falls_back(no_gpu):
    with pytest.raises(HicbayesError, match="no GPU can be used"):
        select_device("gpu")
