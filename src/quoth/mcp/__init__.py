"""The MCP server: tools that call `memory.agent(space)` and answer through `context`."""
