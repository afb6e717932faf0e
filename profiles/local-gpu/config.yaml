# This machine's GPU, for one job at a time. A job that asks for it stops if it does not work.
cores: all
rerun-incomplete: true
resources:
  gpu: 1
set-resources:
  events: &on_gpu
    gpu: 1
  surrogate: *on_gpu
  observables: *on_gpu
  truth_observables: *on_gpu
