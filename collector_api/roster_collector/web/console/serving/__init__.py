"""From a request to a page: the guard, the request, and rendering."""
