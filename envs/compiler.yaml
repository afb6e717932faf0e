# What `snakemake --sdm conda` builds for the jobs: a C compiler, for nodes that have none.
# It has no Python, so that the jobs run the very hicbayes whose hash names their results.
channels:
  - conda-forge
dependencies:
  - c-compiler
