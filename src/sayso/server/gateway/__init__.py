"""The gate as an MCP server, over HTTP and stdio."""
