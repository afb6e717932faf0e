"""HEPData's exports, and their conversion to the columns of the measurements."""
