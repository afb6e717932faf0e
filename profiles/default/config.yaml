# Snakemake reads this for every run, also beside another profile.
rerun-incomplete: true
keep-going: true # so that a scenario which crashes does not stop the main result
# Without `code` and `software-env`, a fresh copy of workflow/ or a switch to conda reruns nothing.
# Changed code of the package still reruns its stages, since its hash is in the names of their files.
rerun-triggers: [mtime, params, input]
