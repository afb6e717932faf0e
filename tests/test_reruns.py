"""What names the events and keys each stage, and the cache, as far as they need no campaign."""

import json
import multiprocessing.pool
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hicbayes.campaign.events import EVENT_CODE
from hicbayes.campaign.jobs.replaying import difference
from hicbayes.campaign.naming import physics_name
from hicbayes.campaign.plan import STAGES, Plan
from hicbayes.campaign.starting import Start
from hicbayes.config import Campaign, load, read_file
from hicbayes.physics.model import REVISIONS, Model
from hicbayes.support import source
from hicbayes.support.cache import cached_file
from hicbayes.support.errors import HicbayesError
from scripts import record_events
from verification import ROOT

MODULES = sorted(
    ".".join(path.relative_to(source.PACKAGE).with_suffix("").parts).removesuffix(".__init__")
    for path in source.PACKAGE.rglob("*.py")
    if path != source.PACKAGE / "__init__.py"
)
# They start, watch and plan jobs, or belong to other commands.
WITHOUT_A_RESULT = (
    *(
        "api",
        "cli",
        "commands",
        "machine",
        "profiles",
        "experiment.hepdata",
        "flow_benchmark",
        "physics.initial.moments",
    ),
    *(f"campaign.{name}" for name in ("jobs.replaying", "finished", "ranges", "trials")),
    "campaign.jobs.runs",  # which only the keys of another code's runs hold
    *(
        f"campaign.{name}"
        for name in ["cards", "checks", "costs", "logs", "needs", "replay", "running", "snapshot", "starting", "survey"]
    ),
)


def keys():
    source.code_digest.cache_clear()
    plan = Plan(Campaign())
    parts = {"observables": "PbPb5020", "emulator": "PbPb5020", "posterior": "0.2"}
    return {stage: plan.key(stage, parts.get(stage, "")) for stage in STAGES} | {"events": plan.events_folder}


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """The stages whose keys change with an edit of one file of a copy of the package."""
    before, read = keys(), source._read
    package = shutil.copytree(source.PACKAGE, tmp_path / "hicbayes", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(source, "PACKAGE", package)

    def edit(module, change, file=None):
        file = package / file if file else source._file_of(module)
        text = file.read_text()
        file.write_text(change(text))
        edited = read.__wrapped__(module)
        file.write_text(text)
        monkeypatch.setattr(source, "_read", lambda name: edited if name == module else read(name))
        return {stage for stage, key in keys().items() if key != before[stage]}

    yield edit
    source.code_digest.cache_clear()


def test_an_edit_of_any_module_is_noticed_but_never_renames_events(changed_by):
    changed = {module: changed_by(module, lambda text: text + "\nEDITED = 1\n") for module in MODULES}
    assert [module for module in MODULES if not (changed[module] or module.startswith(WITHOUT_A_RESULT))] == []
    assert [module for module in MODULES if "events" in changed[module]] == []
    assert changed["report.style"] == {"report"}
    assert changed["inference.sampler"] == {"posterior", "validate", "report"}
    assert changed["emulator.fitting"] == {"emulator", "posterior", "validate", "report"}
    assert changed["experiment.measurements"] >= {"posterior"}
    assert changed["events.simulation"] == changed["physics.hydro.equations"] == set(STAGES)


def test_comments_docstrings_and_layout_change_nothing(changed_by):
    def reword(text):
        return text.replace('"""', '"""Reworded. ', 1).replace("\n\n\n", "\n\n# Why.\n\n\n") + '\n"""A note."""\n'

    assert [module for module in MODULES if changed_by(module, reword)] == []


def test_the_files_that_code_reads_count_as_code(changed_by):
    assert changed_by("report.page", str.upper, "report/templates/macros.j2") == {"report"}
    assert "surrogate" in changed_by("physics.hadronic.lists", str.upper, "data/hadrons/decays.csv")


@pytest.mark.parametrize("module", [EVENT_CODE, "campaign.jobs.observables"])
def test_the_imports_that_are_found_are_all_that_python_loads(module):
    program = f"import sys, hicbayes.{module}; print(*(m[9:] for m in sys.modules if m.startswith('hicbayes.')))"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert set(loaded) <= source.with_imports(module)


def test_events_are_named_by_the_request(monkeypatch):
    class WithNewOption(Model):
        cascade: bool = False

    name = physics_name(Campaign())
    assert physics_name(Campaign(model=WithNewOption(dx=0.14), name="other")) == name
    others = [physics_name(load(None, [change])) for change in ("seed=2", "model.dx=0.2", "model.regulator.bulk=0.3")]
    monkeypatch.setitem(REVISIONS, "freeze_out", 100)
    assert len({name, physics_name(Campaign()), *others}) == 5


def test_changed_events_need_a_new_revision():
    """The record is no truth. It only keeps events of one name the same from one version to the next."""
    recorded = record_events.recorded()
    assert len(recorded) == 4
    for system, events in recorded.items():
        assert record_events.is_current(events), "run `python -m scripts.record_events`"
        assert difference(events, record_events.corner_events(system)) == "", "raise a revision in physics/model.py"


@pytest.mark.parametrize("name", ["spectrum", "flow_vector", "nucleons", "parameters"])
def test_a_replay_sees_a_small_change(name):
    events = record_events.recorded()["PbPb5020"]
    assert difference(events, events.assign({name: events[name] * 1.0001})) == ""
    assert f"`{name}`" in difference(events, events.assign({name: events[name] * 1.03}))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HICBAYES_CACHE", str(tmp_path))
    return lambda: cached_file("table.npy", lambda path: np.save(path, np.arange(500.0)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 4131), st.booleans())
def test_a_damaged_cache_file_is_rebuilt_beside_itself(cache, place, cut):
    content = (damaged := cache()).read_bytes()
    damaged.write_bytes(
        spoilt := content[:place] + (b"" if cut else bytes([content[place] ^ 4]) + content[place + 1 :])
    )
    np.testing.assert_array_equal(np.load(cache(), mmap_mode="r"), np.arange(500.0))
    assert damaged.read_bytes() == spoilt


def test_jobs_that_build_one_file_at_once_never_replace_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HICBAYES_CACHE", str(tmp_path))
    all_building = multiprocessing.Barrier(4)

    def job(number):
        path = cached_file("a.txt", lambda path: (all_building.wait(), path.write_text(str(number))))
        return path.read_bytes()

    with multiprocessing.pool.ThreadPool(4) as pool:
        assert len(set(pool.map(job, range(4)))) == 1
    assert len(list(tmp_path.iterdir())) == 1


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def begin(path, **config):
        (file := tmp_path / path).parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(config))
        (started := Start(config, [file])).begin(ROOT / "Snakefile", [])
        return started.plan.folder

    return begin


def test_two_configs_of_one_file_name_do_not_share_a_folder(start, tmp_path):
    folder = start("config/a.yaml", seed=1)
    assert start("config/a.yaml", seed=2) == folder
    with pytest.raises(HicbayesError, match=r"results/a holds the results of config/a\.yaml\. Give b/a\.yaml a `name`"):
        start("b/a.yaml", seed=3)
    assert start("b/a.yaml", seed=3, name="a") == folder
    (tmp_path / "config/a.yaml").unlink()  # as if it had been moved
    assert start("b/a.yaml", seed=3) == folder


def test_names_without_an_ascii_letter_differ(start, tmp_path):
    stems = ["свинец", "ксенон", "铅", "+", "++", "2027"]
    assert len({start(f"{stem}.yaml", seed=1) for stem in stems}) == len(stems)
    assert read_file(tmp_path / "铅.yaml")["name"] == "铅"


@pytest.mark.parametrize("name", ["reference", "Reference", "flow-benchmark"])
def test_the_folders_of_other_results_are_no_campaigns(start, name):
    with pytest.raises(HicbayesError, match="is kept for"):
        start("a.yaml", name=name)
