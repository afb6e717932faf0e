# The whole analysis on two cores: four systems and two rounds, on a coarse grid with a small network.
seed: 1
systems: [AuAu200, PbPb2760, PbPb5020, XeXe5440]

model:
  dx: 0.28 # fm

design:
  points: 300
  posterior_points: 800 # the second round

events:
  per_point: 8
  per_job: 1000
  check: 5000 # at each of
  check_points: 2
  paired: 100

surrogate:
  image_cells: 32
  blocks: [2, 2, 2, 2]
  growth: 8
  width: 96
  head_epochs: 120
  epochs: 12
  batch: 128
  learning_rate: 0.005

observables:
  points: 400 # in each round
  held_out: 200
  events: 20000

posterior:
  sigma_th: [0.2, 0.1, 0.3]
  chains: 4
  draws: 1000
