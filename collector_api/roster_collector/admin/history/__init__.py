"""Who had what, and when: queries, exports and the check of stored reports."""
