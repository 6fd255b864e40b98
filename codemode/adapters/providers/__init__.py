"""The rules that model providers share, for the adapters of their SDKs. Nothing here imports an SDK."""
