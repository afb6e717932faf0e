"""A histogram whose entries are outer products, which no array library can fill without forming them all."""

from typing import Any

import numpy as np

WIDTH = 16  # of the second factor: one AVX-512 vector of float32
CORNERS = 4  # bins that each entry is shared between
NAME = "add_products"
PARAMETERS = """float* __restrict__ histogram, const int* __restrict__ bins, const float* __restrict__ shares,
    const float* __restrict__ first, const float* __restrict__ second, int count, int height"""
# For one `entry`. The back end says how to ADD, and which of the columns a thread takes.
BODY = f"""
for (int corner = 0; corner < {CORNERS}; corner++) {{
    float* bin = histogram + (long long)bins[corner * count + entry] * height * {WIDTH};
    for (int row = 0; row < height; row++) {{
        const float factor = shares[corner * count + entry] * first[entry * height + row];
        EACH_COLUMN ADD(bin + row * {WIDTH} + column, factor * second[entry * {WIDTH} + column]);
    }}
}}"""


def add_products(histogram: Any, bins: Any, shares: Any, first: Any, second: Any) -> None:
    """histogram[bins[corner, entry]] += shares[corner, entry] * outer(first[entry], second[entry]), in NumPy."""
    for own, share in zip(bins, shares, strict=True):
        np.add.at(histogram, own, (share[:, None] * first)[:, :, None] * second[:, None])
