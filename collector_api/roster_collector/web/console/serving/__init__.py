"""From a request to a page: the guard, the visit, and rendering."""
