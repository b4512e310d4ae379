"""The one door to files that users control."""
