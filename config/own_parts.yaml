# The three examples of docs/parts.md together, without a network: full events at each of a few points.
systems: [PbPb5020]

model:
  initial_state: examples/hot_spots.py:HotSpots
  viscosity: examples/viscosity.py:Logarithmic
  dx: 0.24 # fm

priors: # four parameters vary, so that 40 points are enough
  sigma_n: 0.45
  plasma_rise: 0.1
  t_peak: 0.2
  t_chem: 0.15
  c_kn: 1.4
  c_r: 0.7
  eta_c: {distribution: normal, mean: 0.15, sd: 0.04}

design: {points: 40}
events: {per_point: 100}

observables:
  source: hydrodynamics
  own:
    kaons_per_pion: examples/observables.py:kaons_per_pion
    pt_spread: examples/observables.py:PtSpread

data: {leave_out: cumulants} # they need thousands of events
posterior: {sigma_th: 0.2}
