"""From a profile to the fluid's first state."""
