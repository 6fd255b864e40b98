"""`CodeModeCapability`: a `CodeModeToolset` round every tool that an agent has."""

from collections.abc import Iterable
from typing import Unpack

from pydantic_ai import AbstractToolset, CombinedToolset
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, ToolSearch
from pydantic_ai.tools import AgentDepsT

from codemode.adapters.frameworks.bridge import Options
from codemode.adapters.pydantic_ai.toolset import CodeModeToolset, SessionOf, conversation_of


class CodeModeCapability(AbstractCapability[AgentDepsT]):
    """Moves all of an agent's tools behind `execute`, however they were given to it.

    It takes the options of a `CodeModeToolset`.
    """

    def __init__(
        self,
        *,
        exclude: Iterable[str] = (),
        session: SessionOf[AgentDepsT] = conversation_of,
        **options: Unpack[Options],
    ) -> None:
        nothing = CombinedToolset[AgentDepsT]([])
        self._toolset = _AroundPrepared(nothing, exclude=exclude, session=session, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent's spec is data, and cannot hold a `Permissions`."""

    def get_ordering(self) -> CapabilityOrdering:
        """Outside the other capabilities' toolsets, so that a program's calls pass through them."""
        return CapabilityOrdering(position="outermost", wrapped_by=[ToolSearch])

    def get_wrapper_toolset(self, toolset: AbstractToolset[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        return self._toolset.around(toolset)


class _AroundPrepared(CodeModeToolset[AgentDepsT]):
    """A capability is given tools that the agent's `prepare_tools` hooks have already seen."""

    _prepares = False
