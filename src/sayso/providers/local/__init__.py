"""A GGUF model on this machine, run by an embedded llama.cpp."""
