"""The docs that come from the code. `make docs` writes them, and a test fails when one is stale.

In a page, only what stands between `<!-- generated: NAME -->` and `<!-- end -->` is rewritten.
"""
