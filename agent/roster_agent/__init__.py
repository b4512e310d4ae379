"""The laptop agent. Each layer imports only from those to its right.

commands > daemon > delivery | enforce > scan > fingerprint > launch > discover > host
"""
