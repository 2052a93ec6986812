"""Runs: the agent loop, who owns a run, what each capability keeps, and how records are shown."""
