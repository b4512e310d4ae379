"""Code that no registry supplied: scripts and projects, with the files that they import."""
