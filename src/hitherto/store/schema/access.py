"""Credentials for the server."""
