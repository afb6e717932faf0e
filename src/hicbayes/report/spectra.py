"""Predictions that only full events can give: identified spectra and flow against p_T."""

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.observables.catalogue import CLASSES, MULTIPLICITY, OBSERVABLES
from hicbayes.observables.cuts import measure
from hicbayes.report.results import Results
from hicbayes.report.style import Plot, canvas, colour

CLASS = (20, 30)  # percent
LARGEST_PT = 3.0  # GeV
_SPECIES = {"pion": r"$\pi^+$", "kaon": "$K^+$", "proton": "$p$"}
_HARMONICS = (2, 3, 4)


def in_class(events: xr.Dataset, low: float, high: float) -> pd.DataFrame:
    """dN/(dy dp_T), and v_n(p_T) by the scalar product with all charged particles of the usual flow cut.

    They are missing where delta f is no correction in some event of the class.
    """
    order = np.argsort(-measure(events, [MULTIPLICITY])[MULTIPLICITY])
    chosen = events.isel(event=order[int(len(order) * low / 100) : int(len(order) * high / 100)])
    table = chosen.spectrum.mean("event", skipna=False).to_dataset(name="dN_dy_dpt")
    for n in _HARMONICS:
        quantity = MULTIPLICITY._replace(kind="flow", harmonic=n, cut=OBSERVABLES["v2_2"].cut)
        reference = xr.DataArray(measure(chosen, [quantity])[quantity], dims="event")
        product = (chosen.flow_vector.sel(harmonic=n, drop=True) * reference.conj()).real.mean("event", skipna=False)
        flow = product / table.dN_dy_dpt / np.sqrt((abs(reference) ** 2).mean())
        table[f"v{n}"] = flow.where(abs(flow) <= 1)
    return table.sel(pt=slice(LARGEST_PT)).to_dataframe().reset_index().assign(centrality_low=low, centrality_high=high)


def differential(results: Results, events: dict[str, xr.Dataset]) -> Plot:
    table = pd.concat(in_class(own, *edges).assign(system=name) for name, own in events.items() for edges in CLASSES)
    figure = canvas(11, 2.3 * len(events) + 0.4)
    for row, name in zip(figure.subplots(len(events), 4, sharex=True, squeeze=False), events, strict=True):
        for index, (particle, symbol) in enumerate(_SPECIES.items()):
            species = OBSERVABLES[f"dN_dy_{particle}"].species
            rows = table[(table.system == name) & (table.species == species) & (table.centrality_low == CLASS[0])]
            for axes, column in zip(row, ["dN_dy_dpt", *(f"v{n}" for n in _HARMONICS)], strict=True):
                axes.plot(rows.pt, rows[column], color=colour(index), label=symbol)
        row[0].set(yscale="log", ylabel="$dN/(dy\\,dp_T)$ [1/GeV]", title=results.label(name))
        row[0].legend(frameon=False, fontsize=8)
        for axes, n in zip(row[1:], _HARMONICS, strict=True):
            axes.set_ylabel(f"$v_{n}(p_T)$")
    for axes in row:
        axes.set(xlabel="$p_T$ [GeV]", xlim=(0, LARGEST_PT))
    caption = (
        f"Predictions that were not fitted, at {CLASS[0]}-{CLASS[1]}% centrality. A curve ends where the viscous "
        "correction outgrows the thermal spectrum in some event. The table has all nine classes."
    )
    return Plot("spectra", caption, figure, table)
