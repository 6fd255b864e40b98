"""An MCP server with one tool, `execute`, in front of other servers."""
