"""The likelihood and the sampler (Sec. IV.5)."""
