"""A synthetic inference of one viscosity, which shows how an interval moves with its assumptions."""
