"""The Model Context Protocol, both ways: servers' tools for a program, and `execute` for a client."""

from codemode.adapters.extras import needs_extra

with needs_extra("mcp", "mcp", "mcp_types", "anyio", "httpx2", "pydantic"):
    from codemode.adapters.mcp.elicitation import Elicitation
    from codemode.adapters.mcp.gateway.server import Gateway
    from codemode.adapters.mcp.servers import McpServers

__all__ = ["Elicitation", "Gateway", "McpServers"]
