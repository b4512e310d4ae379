"""The collector. Each layer imports only those after it:

commands > web > ingest | integrations > admin > fleet > rules | store > values
"""
