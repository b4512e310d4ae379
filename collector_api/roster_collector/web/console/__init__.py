"""The pages on which a security team decides. `routes` lists them."""
