"""Runs a per-cell NumPy function as a CUDA kernel or a SIMD loop. Knows no physics."""
