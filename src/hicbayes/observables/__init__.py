"""Cuts, centrality classes and cumulants, for hydrodynamic and surrogate events alike."""
