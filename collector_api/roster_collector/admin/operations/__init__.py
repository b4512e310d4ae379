"""Keep the database in order: backups, copies, retention and pruning."""
