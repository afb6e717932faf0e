# The start that most groups use, at the size of quick: TRENTo, free streaming and HotQCD.
# Without a cascade, the fluid itself carries the hadrons to their freeze-out, so the viscosities stay the paper's.
systems: [PbPb5020]

collisions:
  PbPb5020: {nucleus: {radius: 6.62, diffuseness: 0.546}} # TRENTo's lead

model:
  initial_state: trento
  pre_equilibrium: free_streaming
  equation_of_state: hotqcd-pce
  dx: 0.24 # fm
