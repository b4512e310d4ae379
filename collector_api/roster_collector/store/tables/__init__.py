"""One module of tables for each subject. `core` holds the metadata."""
