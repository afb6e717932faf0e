"""Hadron spectra after decays, as a response table times moments of the freeze-out surface.

In the rest frame of a surface element, E dN/d^3p is a short sum of multipoles h_l(|p|) Y_lm(direction). Decays keep
l and m, so they act on the radial functions h_l alone (the idea of FastReso, arXiv:1809.11049).
"""
