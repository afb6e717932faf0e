"""Each job reads its stores, calls its stage and writes the result. A job imports its own module alone."""
