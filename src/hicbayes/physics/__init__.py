"""One collision, from nuclei to hadron spectra. Energies are in GeV, lengths in fm, and c = 1."""

HBAR_C = 0.19733  # GeV fm
