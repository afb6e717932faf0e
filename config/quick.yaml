# A first posterior in minutes on two cores: one system, one round, a coarse grid and a small network.
# docs/config.md lists every key.
seed: 1
device: auto
systems: [PbPb5020]

model:
  dx: 0.24 # fm

design:
  points: 480 # of the Latin hypercube

events:
  per_point: 8
  per_job: 1920 # two jobs, since each takes seconds to start
  check: 400 # unseen events that measure the surrogate's error
  paired: 60 # events run at dx and dx/2, which measure the resolution bias

surrogate:
  image_cells: 32
  blocks: [2, 2, 2, 2]
  growth: 8
  width: 64
  head_epochs: 120
  epochs: 0 # on so few events the trunk learns nothing

observables:
  points: 400 # that train the emulator
  held_out: 50
  events: 8000 # at each point

posterior:
  sigma_th: [0.2, 0.1, 0.3] # the first is the main result
  chains: 4
  draws: 1000
