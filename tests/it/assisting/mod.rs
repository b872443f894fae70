//! The MCP server, and connecting agents.
