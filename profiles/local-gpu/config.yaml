# This machine's GPUs, or those in CUDA_VISIBLE_DEVICES. The resource `gpu` counts shares of 10 GB of a card.
# A job that asks for a GPU stops if it does not work.
__use_yte__: true
__definitions__:
  - from hicbayes.campaign.cards import visible_cards
  - shares = list(visible_cards().values()) or [1]
cores: all
resources:
  gpu: ?sum(shares)
set-resources:
  events:
    gpu: ?min(4, *shares)
  surrogate: &on_gpu
    gpu: 1
  observables: *on_gpu
  truth_observables: *on_gpu
