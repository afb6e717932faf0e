"""What each store holds. A change here that old stores do not satisfy needs a new FORMAT and a migration."""

from typing import NamedTuple

FORMAT = 2


class Array(NamedTuple):
    dims: str  # separated by spaces
    units: str
    meaning: str
    kinds: str = "f"  # NumPy's dtype kinds
    optional: bool = False


class Schema(NamedTuple):
    name: str
    arrays: dict[str, Array]  # by path: "group/name" within a group, where * stands for any other name

    def array(self, path: str) -> Array | None:
        return self.arrays.get(path) or self.arrays.get(f"{path.rpartition('/')[0]}/*")


_TEXT = "OTU"
_OWN, _MODEL_SPACE = "each one's own", "ln of a positive observable, else its own"
_TAIL = "for integrals alone: the Cooper-Frye sum at the NaNs of"
_VARIABLE = {"variable": Array("variable", "", "name of the design variable", _TEXT)}
_CLASS = {
    "observable": Array("datum", "", "name of the observable", _TEXT),
    "centrality_low": Array("datum", "%", "lower edge of the class"),
    "centrality_high": Array("datum", "%", "upper edge of the class"),
}
_DATUM = {**_CLASS, "logarithmic": Array("datum", "", "whether it is positive, and so emulated as a logarithm", "b")}
_FITTED = {"system": Array("datum", "", "name of the system", _TEXT), **_CLASS}

DESIGN = Schema("design", {"design": Array("point variable", _OWN, "parameter points"), **_VARIABLE})

EVENTS = Schema(
    "events",
    {
        "spectrum": Array(
            "event species pt", "1/GeV", "dN/(dy dp_T) of one charge state; NaN where delta f is no correction"
        ),
        "flow_vector": Array("event species harmonic pt", "1/GeV", "the spectrum times <exp(i n phi)>", "c"),
        "spectrum_tail": Array("event species pt", "1/GeV", f"{_TAIL} `spectrum`", optional=True),
        "flow_vector_tail": Array("event species harmonic pt", "1/GeV", f"{_TAIL} `flow_vector`", "c", optional=True),
        "parameters": Array("event parameter", _OWN, "the parameters of the event, as its system has them"),
        "status": Array("event", "", "frozen_out, reached_floor or never_coupled", _TEXT),
        "lifetime": Array("event", "fm", "when the last fluid decoupled"),
        "initial_entropy": Array("event", "1", "dS/d eta_s at tau_0"),
        "final_entropy": Array("event", "1", "dS/d eta_s through the freeze-out surface"),
        "decoupled_fraction": Array("event", "1", "part of the initial entropy that starts outside the surface"),
        "regulated_fraction": Array("event", "1", "part of the coupled entropy at a bound of the regulator"),
        "floor_fraction": Array("event", "1", "part of the final entropy that leaves at model.t_floor"),
        "block": Array("event", "", "number of the stratified block; blocks are independent", "i", optional=True),
        "profile": Array("event", "", "the file, and the event within it", _TEXT, optional=True),
        "impact_parameter": Array("event", "fm", "distance between the nuclei", optional=True),
        "nucleons": Array(
            "event nucleus nucleon axis", "fm", "transverse positions; NaN fills up the smaller nucleus", optional=True
        ),
        "participants": Array("event nucleus nucleon", "", "whether the nucleon has collided", "b", optional=True),
        "seed": Array("event", "", "of the initial state's own random numbers", "i", optional=True),
        "axis": Array("axis", "", "x or y", _TEXT, optional=True),
        "species": Array("species", "", "PDG id", "i"),
        "mass": Array("species", "GeV", "mass"),
        "harmonic": Array("harmonic", "", "n", "i"),
        "pt": Array("pt", "GeV", "transverse momentum"),
        "parameter": Array("parameter", "", "name of the parameter", _TEXT),
    },
)

FIELDS = Schema(
    "fields",
    {
        "energy_density": Array("tau y x", "GeV/fm^3", "in the rest frame"),
        "temperature": Array("tau y x", "GeV", "from the equation of state"),
        **{f"u_{i}": Array("tau y x", "1", f"four-velocity u^{i}") for i in "xy"},
        **{
            f"pi_{ij}": Array("tau y x", "GeV/fm^3", f"shear stress pi^{ij} in the laboratory")
            for ij in ("xx", "xy", "yy")
        },
        "tau2_pi_etaeta": Array("tau y x", "GeV/fm^3", "tau^2 pi^{eta eta}"),
        "bulk_pressure": Array("tau y x", "GeV/fm^3", "Pi"),
        "tau": Array("tau", "fm", "proper time"),
        **{i: Array(i, "fm", "centre of the cell") for i in "xy"},
    },
)

SURROGATE = Schema(
    "surrogate",
    {
        "weights": Array("weight", "1", "all tensors, flattened and joined"),
        "tensor": Array("tensor", "", "path of the tensor", _TEXT),
        "shape": Array("tensor", "", "its sizes, separated by spaces", _TEXT),
        "kind": Array("quantity", "", "yield, mean_pt or flow", _TEXT),
        "species": Array("quantity", "", "PDG id, or 0 for charged particles", "i"),
        "harmonic": Array("quantity", "", "n of a flow vector", "i"),
        "pt_min": Array("quantity", "GeV", "lower cut"),
        "pt_max": Array("quantity", "GeV", "upper cut"),
        "eta_max": Array("quantity", "1", "cut in pseudorapidity"),
        "held_out_loss": Array("epoch", "1", "minus the log likelihood of the held-out events"),
    },
)

OBSERVABLES = Schema(
    "observables",
    {
        **DESIGN.arrays,
        **_DATUM,
        "value": Array("point datum", _OWN, "class averages"),
        "noise": Array(
            "datum other_datum",
            f"square of: {_MODEL_SPACE}",
            "covariance of each point's own sampling error",
            optional=True,
        ),
        "held_out": Array("point", "", "whether the point only validates the emulator", "b"),
        "source": Array("source", "", "sampling, resolution, surrogate, or for truths, paired", _TEXT),
        "bias": Array("source datum", _MODEL_SPACE, "model minus truth"),
        "covariance": Array("source datum other_datum", f"square of: {_MODEL_SPACE}", "of the numerical error"),
        "check_surrogate": Array("check datum", _MODEL_SPACE, "the surrogate on unseen events", optional=True),
        "check_hydro": Array("check datum", _MODEL_SPACE, "full hydrodynamics on the same events", optional=True),
        "check_error": Array("check datum", _MODEL_SPACE, "sampling error of their difference", optional=True),
    },
)

EMULATOR = Schema(
    "emulator",
    {
        **_VARIABLE,
        **_DATUM,
        "end": Array("end", "", "low or high", _TEXT),
        "prior": Array("end variable", _OWN, "the box that the unit cube stands for"),
        "inputs": Array("point variable", "1", "training points on the unit cube"),
        "targets": Array("component point", "1", "principal components, of unit variance"),
        "lengthscale": Array("component variable", "1", "l_k of Eq. 21"),
        "derived_lengthscale": Array("component derived", "1", "l_k along logarithms of factors, and the viscosities"),
        "amplitude": Array("component", "1", "A of Eq. 21"),
        "noise": Array("component", "1", "delta_noise of Eq. 21"),
        "axes": Array("component datum", "1", "V_k of Eq. 17, transposed"),
        "spread": Array("component", "1", "standard deviation of the component"),
        "sampling_noise": Array("component", "1", "the part of that which is the training points' own"),
        "centre": Array("datum", _MODEL_SPACE, "mean over the training points"),
        "scale": Array("datum", _MODEL_SPACE, "standard deviation over the training points"),
        "truncation": Array("datum", _MODEL_SPACE, "root mean square of the dropped components"),
    },
)

POSTERIOR = Schema(
    "posterior",
    {
        "parameter": Array("parameter", "", "name of the parameter", _TEXT),
        "ess": Array("parameter", "1", "the smaller of the bulk and tail effective sample sizes"),
        "r_hat": Array("parameter", "1", "rank-normalised split R-hat"),
        "efficiency": Array("", "1", "effective fraction of the importance weights"),
        "components": Array("", "1", "dimension of the likelihood", "i"),
        "pareto_k": Array("", "1", "shape of the tail of the importance weights", optional=True),
        "divergences": Array("", "1", "divergent trajectories, counted before resampling", "i", optional=True),
        "trajectories": Array("", "1", "all that were run after the warm-up", "i", optional=True),
        "clones": Array("", "1", "times that a chain went on from another's place", "i", optional=True),
        "modes/weight": Array("mode", "1", "part of the posterior", optional=True),
        "modes/weight_error": Array("mode", "1", "its standard error; NaN for Laplace's estimate", optional=True),
        "modes/sampled": Array("mode", "", "whether chains ran in it", "b", optional=True),
        "modes/starts": Array("mode", "1", "searches that ended in it", "i", optional=True),
        "modes/peak": Array("mode sampled_variable", _OWN, "where it is highest", optional=True),
        "modes/sampled_variable": Array("sampled_variable", "", "name of the variable", _TEXT, optional=True),
        "goodness/distance": Array("thinned", "1", "Eq. 24 on all fitted points, at some draws", optional=True),
        "goodness/pull": Array("fitted", "1", "model minus data, over all errors, at the median", optional=True),
        "goodness/assumed_error": Array("fitted", _MODEL_SPACE, "of the experiment and the theory", optional=True),
        "posterior/*": Array("chain draw", "", "samples", optional=True),
        "observed_data/value": Array("datum", _OWN, "the fitted measurements", optional=True),
        "posterior_predictive/value": Array("chain draw datum", _OWN, "their replicas, with all errors", optional=True),
        **{
            f"{group}/{name}": array._replace(optional=True)
            for group in ("observed_data", "posterior_predictive")
            for name, array in _FITTED.items()
        },
        "sample_stats/distance": Array("chain draw", "1", "squared Mahalanobis distance, Eq. 24"),
        "sample_stats/lp": Array("chain draw", "1", "log posterior density in the logit of the priors' quantiles"),
        "sample_stats/ln_likelihood": Array("chain draw", "1", "Eq. 23", optional=True),
        "sample_stats/energy": Array("chain draw", "1", "the Hamiltonian: kinetic energy minus `lp`", optional=True),
        "sample_stats/mode": Array("chain draw", "", "row of the draw's mode in `modes`", "i", optional=True),
        "sample_stats/diverging": Array("chain draw", "", "whether the trajectory diverged", "b"),
        **{
            f"{group}/{dim}": Array(dim, "", "number", "i", optional=group == "posterior_predictive")
            for group in ("posterior", "sample_stats", "posterior_predictive")
            for dim in ("chain", "draw")
        },
    },
)

CLOSURE = Schema(
    "closure",
    {
        **_VARIABLE,
        "sigma_th": Array("truth", "1", "theory uncertainty of the test"),
        "hydrodynamics": Array(
            "truth", "", "whether its data are from full events, not the network", "b", optional=True
        ),
        "rank": Array("truth variable", "1", "part of the posterior that lies below the truth; NaN if unconverged"),
        "width": Array("truth variable", "1", "90% interval over the range of the prior"),
    },
)

EVIDENCE = Schema(
    "evidence",
    {
        "log_evidence": Array("", "1", "ln of the likelihood's mean over the prior"),
        "error": Array("", "1", "its standard error"),
    },
)

FLOW_EVENTS = Schema(
    "flow_events",
    {
        "q_vector": Array("event_class event harmonic", "1", "sum of exp(i n phi) over the tracks", "c"),
        "tracks": Array("", "1", "M, the same in every event", "i"),
        "harmonic": Array("harmonic", "", "n", "i"),
    },
)

SCHEMAS = (DESIGN, EVENTS, FIELDS, SURROGATE, OBSERVABLES, EMULATOR, POSTERIOR, EVIDENCE, CLOSURE, FLOW_EVENTS)
