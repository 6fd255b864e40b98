"""A session's model on OpenAI's Chat Completions API, which most hosted and local servers speak."""

from codemode.adapters.extras import needs_extra

with needs_extra("openai", "openai"):
    from codemode.adapters.openai.model import OpenAIModel

__all__ = ["OpenAIModel"]
