"""The machine that runs a compiled program: its values, operators, jobs and meter."""

from codemode.vm.machine import Machine, Program, step

__all__ = ["Machine", "Program", "step"]
