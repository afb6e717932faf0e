"""Nuclei, the systems that they make, and the nucleons of a collision."""
