"""People and managed laptops, from CSV exports and SCIM."""
