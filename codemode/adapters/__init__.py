"""Bridges to other people's SDKs. Each is imported by its own name and installed by its own extra."""
