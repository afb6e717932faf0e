"""Initial profiles and hadron lists, as other programs write them. Each has a twin in the product's own layout."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from hicbayes.cli import main
from hicbayes.physics import HBAR_C
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.profiles.files import read_profiles
from hicbayes.profiles.text import from_table
from hicbayes.support.errors import HicbayesError
from verification import plane

X, Y = (axis[5:-5] for axis in plane(40, 0.3))
ALMOND = np.round(50 * np.exp(-(X**2) / 4 - Y**2), 4)


def read(path):
    return list(read_profiles([path]))


def evolve(out, *arguments):
    main(["evolve", *map(str, arguments), "--set=model.tau_0=0.6", f"--out={out}"])
    return xr.load_dataset(out / "events.zarr")


@pytest.mark.parametrize(
    "name",
    [
        *("ipglasma_tmunu.dat", "ipglasma_epsilon_u.dat", "supermc_4col.dat", "music_check.dat", "x_y_e.dat"),
        *("trento_0.dat", "trento_0.dat.gz", "trento_joined.dat", "trento.hdf"),
    ],
)
def test_a_file_gives_its_twin_and_its_spacing(user_files, name):
    twin = np.loadtxt(user_files / ("twin_entropy.dat" if "trento" in name else "twin_energy.dat"))
    first = read(user_files / name)[0]
    np.testing.assert_allclose(first.density, twin, rtol=1e-4, atol=1e-9)
    assert first.dx == pytest.approx(0.5, rel=1e-4)
    assert first.motion is None or np.abs(first.motion).max() < 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trento_0.dat", "not an energy density. Give --entropy"),
        ("trento_0.dat --entropy=1 --dx=0.2", "has the spacing 0.5 fm"),
        ("trento_stdout.dat --dx=0.5", "TRENTo's list of events"),
        ("twin_energy.dat", "give --dx"),
        ("music_check.dat --entropy=1", "leave out --entropy"),
        ("music_check.dat --order=xy", "leave out --order"),
        ("osu_ed.dat --dx=0.5", "raw binary"),
        ("pandas.csv --dx=0.5", "without a header"),
        ("npz.npy --dx=0.5", "must be unpacked"),
    ],
)
def test_what_is_no_profile_is_refused(user_files, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(user_files)
    with pytest.raises(SystemExit, match=message):
        evolve(tmp_path, *arguments.split())


def test_joined_grids_without_headers_are_refused():
    with pytest.raises(ValueError, match="3 square grids"):
        from_table("joined", np.concatenate([np.pad(ALMOND, ((5, 5), (0, 0)))] * 3))


def test_the_order_of_the_axes_and_a_cut_edge(user_files, tmp_path, caplog):
    evolve(tmp_path, user_files / "supermc_block.dat", "--dx=0.5", "--order=xy")
    assert pd.read_csv(tmp_path / "hadrons.csv").psi2[0] == pytest.approx(0.378, abs=0.02)  # the participant plane
    assert "cut off" not in caplog.text
    evolve(tmp_path, user_files / "trento_small_grid.dat", "--entropy=1")
    assert "cut off at the edge" in caplog.text


def test_many_profiles_give_what_each_gives_alone(tmp_path):
    grids = np.array([scale * ALMOND for scale in (0.2, 1, 0.001, 0.5)])
    (tmp_path / "folder").mkdir()
    with h5py.File(tmp_path / "jetscape.h5", "w") as file:
        for number, grid in zip((8, 9, 10, 11), grids, strict=True):
            np.savetxt(tmp_path / f"folder/{number}.dat", grid)
            file[f"event_{number}/matter_density"] = grid
            file[f"event_{number}"].attrs["dxy"] = 0.3
    np.save(tmp_path / "stack.npy", grids)
    alone = evolve(tmp_path / "alone", tmp_path / "folder/11.dat", "--dx=0.3", "--entropy=2")
    for source in ["folder", "--dx=0.3"], ["stack.npy", "--dx=0.3"], ["jetscape.h5"]:
        events = evolve(tmp_path / "out", tmp_path / source[0], *source[1:], "--entropy=2", "--cores=1")
        np.testing.assert_allclose(events.initial_entropy[[0, 1, 3]], 0.18 * grids.sum((1, 2))[[0, 1, 3]], rtol=2e-3)
        np.testing.assert_allclose(events.spectrum[3], alone.spectrum[0], rtol=1e-3)
    assert "dNch_deta" in set(pd.read_csv(tmp_path / "out/observables.csv").observable)


def moving_cells(ux, uy, shear):
    """One fluid in IP-Glasma's two layouts, from a boost of its rest frame by 4 x 4 matrices. P is e/3."""
    gamma, v = np.sqrt(1 + ux**2 + uy**2), np.array([ux, uy, 0])
    boost = np.block([[gamma, v], [v[:, None], np.eye(3) + np.outer(v, v) / (1 + gamma)]])
    xx, xy, yy = shear
    pi = np.array([[0, 0, 0, 0], [0, xx, xy, 0], [0, xy, yy, 0], [0, 0, 0, -xx - yy]])
    total, pi = (boost @ tensor @ boost.T for tensor in (pi + np.diag([3, 1, 1, 1]) / 3, pi))
    e, column = ALMOND.reshape(-1, 1) + 1e-3, np.ones((ALMOND.size, 1))
    fluid = [0 * column, X.reshape(-1, 1), Y.reshape(-1, 1), e, column * [gamma, ux, uy, 0]]
    indices = np.indices(ALMOND.shape)[::-1].reshape(2, -1).T
    components = [*np.diag(total), -total[0, 1], -total[0, 2], 0, -total[1, 2], 0, 0]
    return np.hstack([*fluid, e * pi[np.triu_indices(4)] / HBAR_C]), np.hstack([indices, e * components])


@given(st.floats(-2, 2), st.floats(-2, 2), st.tuples(*[st.floats(0.01, 0.1)] * 3))
def test_flow_and_stress_are_read_from_both_layouts(ux, uy, shear):
    for table in moving_cells(ux, uy, shear):
        profile = from_table("cells", table, "dx= 0.3")
        np.testing.assert_allclose(profile.density, ALMOND + 1e-3, rtol=1e-6)
        expected = [ux, uy, *(np.array(shear) * profile.density[15, 20])]
        np.testing.assert_allclose(profile.motion[:, 15, 20], [*expected, 0], atol=1e-6)


def test_a_fluid_starts_with_the_flow_of_its_file(tmp_path):
    np.savetxt(tmp_path / "cells.dat", moving_cells(0.3, -0.2, (0.05, 0.02, 0.03))[0])
    evolve(tmp_path / "out", tmp_path / "cells.dat", "--snapshots=0.6")
    centre = xr.load_dataset(tmp_path / "out/fields.zarr").isel(tau=0, y=15, x=20)
    np.testing.assert_allclose([centre.u_x, centre.u_y, centre.energy_density], [0.3, -0.2, ALMOND[15, 20]], rtol=1e-3)


def as_text(separator):
    np.savetxt(text := io.StringIO(), ALMOND, "%g", separator)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "# event 0\n# b = 7.5\n" + as_text(" "),
        "\ufeffEnergy density\r\n\r\n" + as_text(", ").replace("\n", "\r\n") + ",,,\r\n",
        as_text(";").replace(".", ","),
        as_text("\t"),
    ],
    ids=["trento", "titled", "decimal commas", "tabs"],
)
def test_a_text_grid_may_be_saved_in_many_ways(tmp_path, text):
    (tmp_path / "grid.dat").write_bytes(text.encode())
    np.testing.assert_array_equal(read(tmp_path / "grid.dat")[0].density, ALMOND)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,,4\n" + "1,2,3,4\n" * 5,
        "#DIV/0!,2,3,4\n" + "1,2,3,4\n" * 5,
        "1 2 3 4\n" * 5 + "1 2 3\n",
        "1 2 3 4\n" * 5 + "total 5\n",
    ],
)
def test_a_damaged_text_grid_names_the_line(tmp_path, text):
    (tmp_path / "grid.dat").write_text(text)
    with pytest.raises(HicbayesError, match=r"line \d"):
        read(tmp_path / "grid.dat")


@pytest.mark.parametrize("name", ["no_antibaryons", "pdg_style.dat"])
def test_a_hadron_list_gets_its_antiparticles(user_files, name):
    table, twin = load_hadrons(user_files / name), load_hadrons(user_files / "twin_hadrons")
    np.testing.assert_array_equal(table.ids, twin.ids)
    np.testing.assert_array_equal(table.degeneracy, twin.degeneracy)
    assert table.channels == twin.channels


def test_a_heavier_daughter_decays_before_its_parent(user_files):
    table = load_hadrons(user_files / "heavier_daughter")
    order = table.ids[list(table.daughters_first())].tolist()
    assert order.index(10311) < order.index(10313)


@pytest.mark.parametrize("order", ["xye", "yxe", "exy"])
def test_a_list_of_cells_is_read_by_the_names_of_its_columns(tmp_path, order):
    y, x = np.indices((6, 6)) - 2.5
    density = np.exp(-(x**2) - y**2 / 3)
    cells = pd.DataFrame({"x": x.ravel(), "y": y.ravel(), "e": density.ravel()})
    cells[list(order)].to_csv(tmp_path / "cells.csv", index=False)
    np.testing.assert_allclose(next(read_profiles([tmp_path / "cells.csv"])).density, density, rtol=1e-6)
