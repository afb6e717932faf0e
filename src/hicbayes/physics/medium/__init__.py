"""The equation of state and the viscosities."""
