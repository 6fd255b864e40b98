"""Moves a LangChain agent's tools behind `execute`."""

from codemode.adapters.extras import needs_extra

with needs_extra("langchain", "langchain", "langchain_core", "langgraph", "pydantic"):
    from codemode.adapters.langchain.middleware import CodeModeMiddleware

__all__ = ["CodeModeMiddleware"]
