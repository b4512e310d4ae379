"""The registry watch. It contacts only the registries that an admin has named."""
