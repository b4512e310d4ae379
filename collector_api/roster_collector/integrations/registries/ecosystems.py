"""The ecosystems that can be watched. Another is a module that gives a `Listing`, named here."""

from roster_collector.integrations.registries import npm, pypi

LISTINGS = {"npm": npm.listing, "pypi": pypi.listing}
