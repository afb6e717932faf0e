"""Where a campaign's files are, and the jobs that join the stages to them."""
