# What is ours and not the paper's, at the size of workstation. Each change of `model` runs all the events again.
seed: 1
systems: [AuAu200, PbPb2760, PbPb5020, XeXe5440]

model:
  dx: 0.24 # fm

design:
  points: 400
  posterior_points: 800 # the second round
  ranges: {sigma_n: [0.25, 0.6]} # fm; wider than the prior, for `narrow_nucleons`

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
  sigma_th: 0.2
  chains: 4
  draws: 1000

scenarios:
  linear_edge: {model: {ekrt_edge: linear}}
  hotter_ceiling: {model: {t_freeze_out: 0.16}} # GeV
  equilibrium_delta_f: {model: {bulk_delta_f: equilibrium}}
  narrow_nucleons: {priors: {sigma_n: [0.25, 0.6]}} # fm
