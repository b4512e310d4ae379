"""The tools that a server's own code declares, and how that code serves them.

`outline` boils each file down in the parsing child. The rest needs no parser: it works out values
across the outlines, since a tool's name, text and handler often lie in three files.
"""
