"""Generator of the hadron and decay tables; the rules are stated in src/hicbayes/data/hadrons/README.md."""
