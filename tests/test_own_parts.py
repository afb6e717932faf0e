"""A user's own initial state, viscosity and observables."""

import shutil

import numpy as np
import pytest
import xarray as xr

import hicbayes
from hicbayes.campaign.checks import check
from hicbayes.campaign.plan import Plan
from hicbayes.campaign.snapshot import Snapshot, plan_of
from hicbayes.config import load
from hicbayes.physics.initial.base import cell_centres
from hicbayes.support.errors import HicbayesError
from verification import ROOT, lead_collision

EXAMPLES = ROOT / "examples"
KEYS = {"state": "model.initial_state", "viscosity": "model.viscosity", "observable": "observables.own.mine"}
WITHOUT_NETWORK = {"observables.source": "hydrodynamics", "events.per_point": 40}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_hot_spots_as_wide_as_a_nucleon_are_ekrt():
    profiles = []
    for settings in (
        {"model.initial_state": f"{EXAMPLES}/hot_spots.py:HotSpots", "spot_size": 1},
        {"model.ekrt_edge": "linear"},
    ):
        campaign = load(settings=settings | {"sigma_n": 0.5, "tau_0": 0.4})
        profiles.append(
            campaign.chain.initial_state.profile(lead_collision(20), campaign.space.point(), cell_centres(50, 0.3))
        )
    np.testing.assert_allclose(*profiles, rtol=1e-4, atol=1e-4)


def test_an_own_viscosity_gives_the_events_of_the_same_built_in_one(tmp_path):
    (tmp_path / "mine.py").write_text("def constant(temperature, eta=0.1):\n    return eta, 0\n")
    same = {"eta_over_s_min": 0.2, "delta_eta_over_s_h": 0, "s_q": 0, "zeta_over_s_max": 0}
    own, built_in = (
        hicbayes.simulate("XeXe5440", 2, {"model.dx": 0.6, "model.freeze_out": "isothermal"} | settings)
        for settings in ({"model.viscosity": "mine.py:constant", "eta": 0.2}, same)
    )
    xr.testing.assert_equal(own.spectrum, built_in.spectrum)


def test_an_own_observable_gives_the_averages_of_the_same_built_in_one(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "def kaons(events): return events.multiplicity(321)\n"
        "class Flow:\n"
        "    def __call__(self, events):\n"
        "        return np.c_[events.multiplicity(eta_max=0.5, pt_min=0, pt_max=99), abs(events.flow(2))]\n"
        "    def average(self, rows): return np.average(rows[:, 1] ** 2, weights=rows[:, 0] ** 2) ** 0.5\n"
    )
    cuts = [{"observables": ["own_flow", "v2_2"], "pt_min": 0.3, "pt_max": 2, "eta_max": 0.8}]
    settings = {
        "model.dx": 0.6,
        "observables.own": {"kaons": "mine.py:kaons", "own_flow": "mine.py:Flow"},
        "series": cuts,
    }
    table = hicbayes.class_averages(hicbayes.simulate("XeXe5440", 60, settings)).set_index("observable")
    for own, built_in in ("kaons", "dN_dy_kaon"), ("own_flow", "v2_2"):
        np.testing.assert_allclose(table.value[own], table.value[built_in], rtol=1e-5)


@pytest.mark.parametrize(
    ("part", "code", "message"),
    [
        (
            "state",
            "def f(collision, x, y, rng):\n    return 1 / 0",
            r"mine\.py:f, line 3, failed with ZeroDivisionError",
        ),
        ("state", "def f(collision, x, y, rng): return x", r"mine\.py:f must return the shape \(\d+, \d+\)"),
        ("state", "def f(collision, x, y, rng): return np.nan * x * y", r"mine\.py:f has returned nan"),
        ("state", "def f(collision, x, y, rng): return x * y", "has returned -"),
        ("state", "def f(collision, x, y, rng): pass", "must return real numbers"),
        ("state", "def f(x, y): return x", r"must take \(collision, x, y, rng\)"),
        ("state", "def f(collision, x, y, rng, width): return x", "width needs a number as its default"),
        ("state", "def f(collision, x, y, rng, t_chem=1): return x", "t_chem is taken"),
        ("state", "def g(): pass", "has no function or class f: choose from g"),
        ("state", "def f(:", "SyntaxError"),
        ("state", "import absent_module", "line 2, failed with ModuleNotFoundError"),
        ("viscosity", "def f(t): return t", "must return two values"),
        ("viscosity", "def f(t): return 0.1 if t > 0.15 else 1, 0", "line 2, failed with ValueError"),
        (
            "viscosity",
            "def f(t, a=0.1): return a, 0\nf.parameters = {'a': {'prior': (-0.1, 1)}}",
            "returned -0.1 for eta/s",
        ),
        (
            "viscosity",
            "def f(t, a=0.1): return a, 0\nf.parameters = {'a': {'priors': (0, 1)}}",
            "in the parameter a, priors",
        ),
        ("viscosity", "def f(t, a=0.1): return a, 0\nf.parameters = {'a': {'symbol': r'\\frac'}}", "is no formula"),
        ("observable", "def f(events): return 1.0", r"must return the shape \(200,\)"),
        ("observable", "def f(events): return events.flow(2)", "must return real numbers"),
        ("observable", "def f(events): return np.log(-events.mean_pt())", "has returned nan"),
        ("observable", "def f(events): return events.multiplicity(111)", "the species 111"),
        (
            "observable",
            "def f(events): return events.mean_pt()\nf.average = np.sort",
            r"the shape \(\) for the average",
        ),
    ],
)
def test_a_dry_run_names_the_file_and_the_fault(tmp_path, part, code, message):
    (tmp_path / "mine.py").write_text(f"import numpy as np\n{code}\n")
    with pytest.raises(HicbayesError, match=message):
        check(Plan(load(settings={KEYS[part]: "mine.py:f"} | WITHOUT_NETWORK)), "the config")


def test_the_network_is_not_asked_for_an_own_observable():
    with pytest.raises(HicbayesError, match=r"set observables\.source to hydrodynamics"):
        check(Plan(load(settings={KEYS["observable"]: f"{EXAMPLES}/observables.py:PtSpread"})), "the config")


def test_an_edit_changes_what_depends_on_it_and_a_job_reads_a_copy(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    (folder / "own_constants.py").write_text("SLOPE = 1\n")
    (folder / "height.txt").write_text("0.05")
    (folder / "mine.py").write_text(
        "from pathlib import Path\nfrom own_constants import SLOPE\n"
        "def height(): return float(Path(__file__).with_name('height.txt').read_text())\n"
        "def viscosity(t):\n    'Two curves.'\n    return SLOPE * t, height()\n"
        "def pions(events): return events.multiplicity(211)\n"
    )

    def plan():
        own = {KEYS["viscosity"]: "parts/mine.py:viscosity", KEYS["observable"]: "parts/mine.py:pions"}
        return Plan(load(settings=own | WITHOUT_NETWORK))

    def changed_by(name, old, new):
        before = plan()
        events, averages = before.events_folder, before.observables("PbPb5020")
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        return plan().events_folder != events, plan().observables("PbPb5020") != averages

    assert changed_by("mine.py", "Two curves.'", "Both.'  # why") == (False, False)
    assert changed_by("mine.py", "211", "321") == (False, True)
    assert changed_by("mine.py", "float(", "2 * float(") == (True, True)
    assert changed_by("height.txt", "5", "6") == changed_by("own_constants.py", "1", "3") == (True, True)

    (snapshot := Snapshot(original := plan())).write()
    stores = original.stores
    shutil.rmtree(folder)
    copy = plan_of(snapshot.for_jobs())
    assert copy.stores == stores
    assert np.ravel(copy.campaign.chain.viscosity.curves(np.ones(1), copy.campaign.space.point())).tolist() == [3, 0.12]
