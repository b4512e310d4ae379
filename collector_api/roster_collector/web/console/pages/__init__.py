"""One module a page, each with its queries, its forms and its `PAGES`."""
