"""The plots of docs/verification.md."""

import numpy as np

from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.report.style import PRIOR_COLOUR, canvas, colour
from verification import exact_flows, music


def gubser():
    x, _, found, exact = exact_flows.gubser_fields(0.05, 0.2)
    figure, row = canvas(10, 3), len(x) // 2
    panels = {
        "$e$ [GeV/fm$^3$]": lambda state: state.energy,
        "$u^x$": lambda state: state.u_x,
        r"$\tau^2\pi^{\eta\eta}$ [GeV/fm$^3$]": lambda state: state.energy * state.shear.zz,
    }
    for axes, (name, field) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.plot(x[row], field(exact)[row], color="black", lw=1, label="Exact")
        axes.plot(x[row, ::2], field(found)[row, ::2], ".", color=colour(1), label="hicbayes")
        axes.set(xlabel="$x$ [fm]", ylabel=name, xlim=(0, 5))
    figure.axes[0].legend(frameon=False)
    figure.axes[1].set_ylim(bottom=0)
    figure.suptitle(r"Viscous Gubser flow at $\tau$ = 2 fm")
    return figure


def against_music():
    reference = np.load(music.FOLDER / "b7.5_shear_bulk.npz")
    fields, figure, middle = (
        music.run(reference).sel(y=0, method="nearest"),
        canvas(10, 2.9),
        len(reference["x"]) // 2,
    )
    panels = {
        "$e$": ("energy_density", "e"),
        "$u^x$": ("u_x", "ux"),
        r"$\pi^{xx}$": ("pi_xx", "pixx"),
        r"$\Pi$": ("bulk_pressure", "Pi"),
    }
    for axes, (symbol, (ours, theirs)) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        for i, tau in list(enumerate(reference["tau"]))[1:]:
            hot = reference["e"][i, :, middle] > music.HOT
            axes.plot(reference["x"][hot], reference[theirs][i, hot, middle], ".", ms=4, color=colour(i))
            axes.plot(
                fields.x,
                fields[ours][i].where(fields.energy_density[i] > music.HOT),
                color=colour(i),
                label=f"{tau:g} fm",
            )
        axes.set(xlabel="$x$ [fm]", ylabel=symbol + ("" if ours == "u_x" else " [GeV/fm$^3$]"))
    figure.axes[1].legend(frameon=False, title=r"$\tau$")
    figure.suptitle("MUSIC (points) and hicbayes (lines), along y = 0 in a Pb+Pb event with b = 7.5 fm")
    return figure


def grid_errors(errors):
    figure = canvas(10, 3)
    grid = figure.subplots(1, 2, sharey=True)
    for axes, variant, title in zip(grid, ("default", "dx = 0.28 fm"), ("dx = 0.14 fm", "dx = 0.28 fm"), strict=True):
        axes.axhspan(-1, 1, color=PRIOR_COLOUR, lw=0)
        for index, name in enumerate(("dNch_deta", "dN_dy_proton", "mean_pt_pion", "v2_2", "v3_2", "v4_2")):
            error = errors[variant][name]
            axes.plot(error.index + 10, 100 * error, ".-", color=colour(index), label=f"${OBSERVABLES[name].symbol}$")
        axes.set(xlabel="Centrality [%]", title=title)
    grid[0].set_ylabel("Error [%]")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
