"""Published advisories, fetched and imported as OSV records."""
