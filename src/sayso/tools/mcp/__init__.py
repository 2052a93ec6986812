"""The MCP client, on the official SDK."""
