"""Bayesian inference of the viscosity of the quark-gluon plasma. "The paper" is cited in the README."""
