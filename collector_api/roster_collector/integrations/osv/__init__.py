"""Published advisories, read from OSV records and matched to installs."""
