"""The tools that an agent can be given. Only the gate may call one."""
