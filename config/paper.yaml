# The paper's sizes. Run it with --profile profiles/local-gpu or profiles/slurm.
seed: 1
device: gpu
systems: [AuAu200, PbPb2760, PbPb5020, XeXe5440]

model:
  dx: 0.14 # fm

design:
  points: 950
  posterior_points: 100 # the second round

events:
  per_point: 40
  per_job: 5000
  check: 3000 # at each of
  check_points: 16
  paired: 400

# The layout of DenseNet-121.
surrogate:
  image_cells: 256
  blocks: [6, 12, 24, 16]
  growth: 32
  width: 256
  head_epochs: 60
  epochs: 120
  batch: 128
  learning_rate: 0.003

observables:
  points: 525 # in each round
  held_out: 200
  events: 100000

posterior:
  sigma_th: [0.2, 0.1, 0.3]
  draws: 2500

validation:
  events: 50000
