"""The Chat Completions API, read straight off the stream: OpenAI-compatible servers and Ollama."""
