"""The JSON API: one table of operations gives its routes and its OpenAPI file."""
