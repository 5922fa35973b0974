"""The server of the Model Context Protocol (MCP), through which agents use deixis."""
