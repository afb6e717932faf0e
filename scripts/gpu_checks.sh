#!/usr/bin/env bash
# Everything that needs a GPU, in order of importance: `uv run --extra gpu scripts/gpu_checks.sh [DIR]`.
# A step that fails does not stop the later ones. Logs and results go to DIR.
set -uo pipefail
cd "$(dirname "$0")/.."
out=$(realpath -m "${1:-results/gpu-checks}")
mkdir -p "$out"
python -c 'from hicbayes.kernels.device import select_device; select_device("gpu")' || exit

failed=0
step() {
  echo "== $1"
  "${@:2}" 2>&1 | tee "$out/$1.log" | tail -n 20 || failed=1
}
step against-cpu python -m pytest -n0 -m gpu
step verification env HICBAYES_DEVICE=gpu python -m pytest -n0 tests/test_verification.py tests/test_freeze_out.py
step benchmarks python -m benchmarks --parts gpu
step campaign python -m snakemake --profile profiles/local-gpu --configfile config/gpu.yaml
step rules python -m benchmarks --parts --campaign config/gpu.yaml
cp results/gpu/{report.html,summary.csv,validation.csv} "$out"
exit $failed
