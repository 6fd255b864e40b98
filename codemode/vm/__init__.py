"""The machine that runs a compiled program: its values, operators, jobs and meter."""
