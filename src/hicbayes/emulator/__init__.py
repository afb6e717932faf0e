"""Principal components and Gaussian processes (Secs. IV.3 and IV.4)."""
