# The whole analysis on two cores: four systems and two rounds, on a coarse grid with a small network.
seed: 1
systems: [AuAu200, PbPb2760, PbPb5020, XeXe5440]

model:
  dx: 0.24 # fm

design:
  points: 400
  posterior_points: 800 # the second round

events:
  per_point: 12
  per_job: 2400
  check: 250 # at each of
  check_points: 16
  paired: 100

surrogate:
  image_cells: 32
  blocks: [2, 2, 2, 2]
  growth: 8
  width: 64
  head_epochs: 150
  epochs: 12
  batch: 256
  learning_rate: 0.01

observables:
  points: 280 # in each round
  held_out: 200
  events: 20000

posterior:
  sigma_th: [0.2, 0.1, 0.3]
  chains: 4
  draws: 1000

validation:
  prior_truths: 300
  hydro_truths: 20
  hydro_events: 160

# Each is a change to the settings above. docs/scenarios.md explains them.
scenarios:
  theory_by_centrality: {likelihood: {theory_length: 30}} # percent
  theory_by_observable: {likelihood: {theory_shared: 0.5}}
  theory_fitted: {likelihood: {theory_fitted: 0.5}}
  correlated_systematics: {likelihood: {systematic_length: 100}}
  nonflow: {likelihood: {nonflow: 0.05}}
  saturation_error: {likelihood: {saturation_error: true}}
  without_AuAu200: {data: {leave_out: AuAu200}}
  without_PbPb2760: {data: {leave_out: PbPb2760}}
  without_PbPb5020: {data: {leave_out: PbPb5020}}
  without_XeXe5440: {data: {leave_out: XeXe5440}}
  without_yields: {data: {leave_out: yields}}
  without_mean_pt: {data: {leave_out: mean_pt}}
  without_flow: {data: {leave_out: flow}}
  without_cumulants: {data: {leave_out: cumulants}}
  triaxial_xenon: {collisions: {XeXe5440: {nucleus: {beta_2: 0.21, gamma: 27}}}}
# assumptions.yaml has those that need new events.
