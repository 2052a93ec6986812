"""The two sides of the approval state machine: the real engine, and what it is allowed to do."""
