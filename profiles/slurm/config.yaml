# A SLURM cluster with GPU nodes. Edit the lines marked EDIT.
# Without GPU nodes, delete the `set-resources` block.
# Do not add --slurm-array-jobs: each task of an array checks, and can delete, the first task's output.
executor: slurm
jobs: 100
retries: 2
rerun-incomplete: true
latency-wait: 30
slurm-status-command: squeue # sacct hangs on a cluster without accounting

default-resources:
  # slurm_account: my_account # EDIT, if your cluster needs one
  slurm_partition: cpu # EDIT
  mem_mb: 8000 * attempt
  runtime: 120 * attempt # minutes

set-resources:
  events: &on_gpu
    slurm_partition: gpu # EDIT
    gpu: 1
    mem_mb: 64000 * attempt # the images of `paper` take 22 GB, twice over
    runtime: 240 * attempt
  surrogate: *on_gpu
  observables: *on_gpu
  truth_observables: *on_gpu
