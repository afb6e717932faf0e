# The shear + bulk calculation that docs/verification.md compares with MUSIC:
#   hicbayes evolve e0.npy --dx 0.125 --config config/checks/music.yaml --snapshots 2,5,8 --out DIR
parameters:
  # A constant eta/s.
  eta_over_s_min: 0.12
  delta_eta_over_s_h: 0
  s_q: 0
  # A symmetric Cauchy peak of zeta/s.
  zeta_over_s_max: 0.08
  t_zeta_max: 0.180
  zeta_width: 0.050
  a_zeta: 0

model:
  tau_0: 0.4
  courant: 0.16 # MUSIC's step, 0.02 fm
  equation_of_state: s95p-v1
  coefficients:
    phi_7_scale: enthalpy
  freeze_out: isothermal
  t_freeze_out: 0.140
  # Thermal spectra of f_0 alone. MUSIC clips its shear correction, so only these are the same calculation.
  shear_delta_f: false
  bulk_delta_f: none
  decays: false
