# For clusters that use conda. From the root of the checkout:
#   conda env create --prefix ./.venv --file envs/cpu.yaml
# The Python packages come from pyproject.toml, since conda-forge lacks Snakemake and a recent blackjax.
name: hicbayes-cpu
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu>=2.10,<2.12 # PyPI's torch brings 4.5 GB of CUDA libraries
  - nomkl
  - mpmath<=1.3
  - c-compiler # builds the CPU kernels
  - pip
  - pip:
      - --editable ..
