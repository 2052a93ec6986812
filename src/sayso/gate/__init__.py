"""The one way to a tool: input check, policy, approval record, intent, execution, result."""
