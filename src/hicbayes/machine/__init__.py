"""What this machine can run, and how to install what it cannot."""
