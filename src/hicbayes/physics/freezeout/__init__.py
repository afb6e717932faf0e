"""Where the fluid decouples, and the surface that this makes."""
