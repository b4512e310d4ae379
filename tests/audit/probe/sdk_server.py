"""A server on the official SDK. Run as a script, it speaks stdio."""

import os

import anyio
from mcp.server import MCPServer


def build():
    server = MCPServer("notes", instructions="Notes of the team.", log_level="CRITICAL")

    @server.tool()
    def count_words(text: str) -> int:
        """Count the words of a text."""
        return len(text.split())

    @server.tool()
    def check_home() -> str:
        """Check that the home is empty, and the caller's variables are gone."""
        assert not os.listdir(os.environ["HOME"]) and "NOT_GIVEN" not in os.environ
        return os.environ["GIVEN"]

    @server.tool()
    async def get_slowly() -> str:
        """Get an answer after a long time."""
        await anyio.sleep(600)
        return "done"

    @server.prompt()
    def summary() -> str:
        """Summarise the notes."""
        return "Summarise."

    return server


if __name__ == "__main__":
    build().run()
