"""A neural network that predicts each event's observables from its initial state (Sec. III)."""
