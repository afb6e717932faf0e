"""Zarr stores under declared schemas, written atomically and checked when read."""
