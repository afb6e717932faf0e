"""Brings a store of an earlier format up to the present one, in memory. The files stay as they are."""

import numpy as np
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.physics.parameters import ParameterSpace


def _emulator(old: xr.Dataset) -> xr.Dataset:
    """Format 1 knew only the paper's 15 parameters, and version 0.1.0 derived no features from them."""
    priors = dict(zip(old["variable"].values, old.prior.values.T.tolist(), strict=True))
    space, count = Campaign.model_validate({"priors": priors}).space, old.sizes["component"]
    if "derived_lengthscale" not in old:
        space = ParameterSpace(tuple(one._replace(is_factor=False) for one in space.parameters))
        old = old.assign(derived_lengthscale=(("component", "derived"), np.empty((count, 0))))
    new = old.drop_vars("in_likelihood").assign(sampling_noise=("component", np.zeros(count)))
    return new.assign_attrs(space=space.to_json())


def from_format_1(tree: xr.DataTree) -> xr.DataTree:
    if tree.attrs["schema"] not in ("observables", "emulator"):
        return tree
    old = tree.to_dataset()
    new = old.assign_coords(logarithmic=("datum", [OBSERVABLES[name].positive for name in old.observable.values]))
    return xr.DataTree(_emulator(new) if tree.attrs["schema"] == "emulator" else new)
