"""From colliding nucleons to a profile of energy or entropy."""
