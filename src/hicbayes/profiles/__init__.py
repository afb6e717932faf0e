"""Users' own initial profiles, as other programs write them."""
