# A worked example: fit Pb+Pb at 5.02 TeV, and predict it at 5.36 TeV. Sizes that are not given are those of `quick`.
systems: [PbPb5020, PbPb5360]

collisions:
  PbPb5360:
    nucleus: Pb # or {nucleons: 208, radius: 6.7, diffuseness: 0.55, beta_2: 0, beta_3: 0, beta_4: 0, gamma: 0}
    energy: 5360 # GeV

series:
  - {systems: PbPb5360, observables: flow, pt_min: 0.2, pt_max: 5}

# To fit your measurements of the new system too:
# data:
#   files: [my_data.csv]

priors:
  a_zeta: -0.7 # fixed
  sigma_n: [0.35, 0.5]

model:
  dx: 0.24 # fm

design:
  points: 300

posterior:
  sigma_th: 0.2
