# This machine's CPU cores. Jobs still take a GPU if the config's `device` is auto and one works.
cores: all
