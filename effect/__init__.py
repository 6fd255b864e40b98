"""Lazy, typed effects on asyncio, in which every way of ending is a value."""

from effect._cause import Cause, CauseError, Die, Fail, Interrupt, Reason

__all__ = ["Cause", "CauseError", "Die", "Fail", "Interrupt", "Reason"]
