"""What an expression can be: scopes, aliases and folded constants. It knows no kind of fact."""
