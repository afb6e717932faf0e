import numpy as np
import pytest

from hicbayes.events.simulation import Run, simulate
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics import HBAR_C, collision, evolution
from hicbayes.physics.collision import Event, run_batch
from hicbayes.physics.evolution import EventFailure, Failure, evolve
from hicbayes.physics.freezeout.decoupling import Reader
from hicbayes.physics.hydro.fluid import Fluid, Start
from hicbayes.physics.medium.viscosities import Paper
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block, blocks
from hicbayes.support.errors import HicbayesError
from verification import DEVICE, PAPER, lead_event, matter_at, plane
from verification.exact_flows import bjorken_solution


def fluid_of(matter, profile):
    return Fluid([Start(profile, matter.model.tau_0)], matter.table[None], [0], matter.model, DEVICE)


def tau_pi(matter, e):
    eos = matter.eos.at_energy_density(e)
    return (
        5 * HBAR_C * Paper().eta_over_s(eos.temperature, matter.parameters) * eos.entropy_density / (e + eos.pressure)
    )


def test_bjorken_flow_decouples_where_its_knudsen_number_says():
    """In the middle of a wide plateau, Kn = tau_pi/tau. It first falls, and rises again as the gas cools."""
    matter = matter_at(PAPER.point(delta_eta_over_s_h=1.5, p_h=10, c_kn=0.6, c_r=20), dx=0.3, tau_0=2)
    times = np.linspace(2, 15, 2000)
    e = bjorken_solution(matter, 0.25, times)[0]
    expected = times[np.flatnonzero(tau_pi(matter, e) / times < 0.6)[-1]]
    assert 5 < expected < 14
    surface = evolve(fluid_of(matter, np.full((110, 110), 0.25))).surface
    middle = (surface.normal_tau > 0) & (np.hypot(surface.u_x, surface.u_y) < 1e-4)
    assert float(DEVICE.xp.median(surface.tau[middle])) == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(("size_limit", "coupled_radii"), [(1, [2, 5]), (3.5, [5]), (6, [])])
def test_each_region_has_its_own_size(size_limit, coupled_radii):
    """Two cool discs at rest. C_R is set so that Eq. 13 holds for regions larger than the limit."""
    e, (x, y) = 0.1, plane(200, 0.1)
    discs = {2: np.hypot(x + 7, y) < 2, 5: np.hypot(x - 3, y) < 5}
    c_r = float(tau_pi(matter_at(), np.array(e))) / size_limit
    fluid = fluid_of(matter_at(PAPER.point(c_r=c_r), dx=0.1, tau_0=5), e * (discs[2] | discs[5]))
    reader = Reader(fluid, fluid.tau[None], fluid.lag[None])
    reader.read(0)
    now, (top, left) = reader.slices(), np.array(fluid.shape) // 2 - 100
    for radius, centre in (2, 30), (5, 130):
        cell = 0, 0, top + 100, left + centre
        assert float(now.fields[0][cell]) == pytest.approx(
            radius, abs=0.2
        )  # the rim's gradient is too steep for Eq. 12
        assert bool(now.coupled[cell]) == (radius in coupled_radii)


def test_a_lump_that_decouples_is_kept_until_it_meets_the_rest():
    """A margin of 7 fm drops nothing of this peripheral event."""
    run = Run(blocks(SYSTEMS["PbPb5020"], 400, 1, "convergence")[9], PAPER.point(), (31,))
    flows = [Quantity("flow", 0, n, Cut(0.2, 3)) for n in (2, 3)]
    found, whole = (
        list(measure(simulate([run], model, "cpu"), flows).values()) for model in (Model(), Model(margin=7))
    )
    np.testing.assert_allclose(found, whole, atol=3e-4)  # 1% of a typical v3


def test_a_cold_event_has_a_status_and_no_hadrons():
    matter = matter_at(dx=0.4)
    cold, hot = run_batch([Event(matter, np.full((4, 4), 0.01)), lead_event(matter, 80)])
    assert (cold.status, hot.status) == ("never_coupled", "frozen_out")
    assert not cold.spectra.any()
    assert run_batch([Event(matter, np.zeros((4, 4)))])[0].status == "never_coupled"


def test_the_floor_ends_an_event_that_never_decouples():
    matter = matter_at(PAPER.point(eta_over_s_min=0.22, delta_eta_over_s_h=0.1, p_h=2, c_kn=3.3, c_r=1.65), dx=0.4)
    assert run_batch([lead_event(matter, 50)])[0].status == "reached_floor"


@pytest.mark.parametrize("field", ["energy", "u_x", "q_tau", "q_y"])
def test_a_nan_stops_the_event(field):
    matter = matter_at(dx=0.4)
    fluid = fluid_of(matter, lead_event(matter, 60).energy_density)
    steps = fluid.steps

    def spoilt(plan):
        fluid.field(fluid.now, field)[0, fluid.shape[0] // 2, fluid.shape[1] // 2] = np.nan
        return steps(plan)

    fluid.steps = spoilt
    with pytest.raises(EventFailure) as failure:
        evolve(fluid)
    assert failure.value.failure is Failure.NOT_FINITE


def test_a_failure_names_the_seed_the_parameters_and_the_cure(monkeypatch):
    monkeypatch.setattr(evolution, "LONGEST_LIFETIME", 3.0)
    with pytest.raises(HicbayesError, match=r"(?s)event 0 .* seed \[7, 8\].*k_sat=0.61.*time_limit.*lower c_kn"):
        simulate([Run(Block(SYSTEMS["AuAu200"], 3, (7, 8), 0), PAPER.point(k_sat=0.61))], Model(dx=0.5), "cpu")


def test_a_droplet_on_a_coarse_grid_does_not_stop_a_campaign():
    point = PAPER.point(k_sat=0.96, sigma_n=0.36, eta_over_s_min=0.22, c_kn=3.2, t_chem=0.16, zeta_over_s_max=0.01)
    droplet = simulate([Run(Block(SYSTEMS["XeXe5440"], 400, (1,), 0), point, (394,))], Model(dx=0.8), "cpu").isel(
        event=0
    )
    assert 0 < droplet.final_entropy < 0.7 * droplet.initial_entropy * (1 - droplet.decoupled_fraction) < 5


def test_an_event_that_loses_much_of_its_entropy_is_refused(monkeypatch):
    outflow = collision.entropy_outflow
    monkeypatch.setattr(collision, "entropy_outflow", lambda moments: outflow(moments) / 4)
    with pytest.raises(EventFailure) as failure:
        run_batch([lead_event(matter_at(dx=0.5), 60)])
    assert failure.value.failure is Failure.ENTROPY_LOST
