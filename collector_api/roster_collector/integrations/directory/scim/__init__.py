"""SCIM 2.0 (RFC 7643 and 7644) for users, as Okta and Entra speak it."""
