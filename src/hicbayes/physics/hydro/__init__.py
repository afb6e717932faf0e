"""Boost-invariant second-order viscous hydrodynamics (Sec. II.2)."""
