"""What every layer uses: errors, progress, the cache, hashes of code, and text tables."""
