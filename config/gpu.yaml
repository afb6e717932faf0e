# The whole analysis on one GPU, at the full resolution. Run it with --profile profiles/local-gpu.
seed: 1
device: gpu
systems: [AuAu200, PbPb2760, PbPb5020, XeXe5440]

model:
  dx: 0.14 # fm

design:
  points: 300
  posterior_points: 400 # the second round

events:
  per_point: 12
  per_job: 1200 # small, so that several jobs share the card
  check: 250 # at each of
  check_points: 16
  paired: 100

surrogate:
  image_cells: 64
  blocks: [2, 3, 4, 3]
  growth: 16
  width: 64
  head_epochs: 150
  epochs: 20
  batch: 256
  learning_rate: 0.01

observables:
  points: 280 # in each round
  held_out: 200
  events: 20000

posterior:
  sigma_th: [0.2, 0.1, 0.3]
