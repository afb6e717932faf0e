# This machine's GPUs, or those in CUDA_VISIBLE_DEVICES, with a job for every 10 GB of each.
# A job that asks for a GPU stops if it does not work.
__use_yte__: true
__definitions__:
  - from hicbayes.campaign.cards import visible_cards
cores: all
resources:
  gpu: ?max(1, sum(visible_cards().values()))
set-resources:
  events: &on_gpu
    gpu: 1
  surrogate: *on_gpu
  observables: *on_gpu
  truth_observables: *on_gpu
