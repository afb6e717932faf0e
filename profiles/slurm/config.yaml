# A SLURM cluster. Keep both pairs of quotes around a name, or Snakemake reads it as Python.

# ---- Your cluster ----
default-resources:
  # slurm_account: "'my_account'"
  slurm_partition: "'cpu'"
resources: # the most that one job asks for
  runtime: 1440 # minutes
  mem_mb: 180000
set-resources: # without GPU nodes, delete this block
  events: &on_gpu
    slurm_partition: "'gpu'"
    gpu: 1
  surrogate: *on_gpu
  observables: *on_gpu
  truth_observables: *on_gpu
# ---- End of your cluster ----

# On a cluster without accounting, add --slurm-status-command squeue.
# Do not add --slurm-array-jobs: each task of an array checks, and can delete, the first task's output.
executor: slurm
jobs: 100
retries: 2 # each with twice the time and memory
latency-wait: 90 # seconds; NFS can hide a new file for 60
set-resource-scopes:
  runtime: local # the limit above is for each job, and not for their sum
