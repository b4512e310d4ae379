"""Who may come in: accounts, passwords, links, sessions and tokens."""
