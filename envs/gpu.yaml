# For clusters that use conda. From the root of the checkout:
#   conda env create --prefix ./.venv --file envs/gpu.yaml
# The Python packages come from pyproject.toml, since conda-forge lacks Snakemake and a recent blackjax.
name: hicbayes-gpu
channels:
  - conda-forge
dependencies:
  - python=3.12
  - c-compiler # builds the CPU kernels
  - pip
  - pip:
      - --editable ..[gpu]
