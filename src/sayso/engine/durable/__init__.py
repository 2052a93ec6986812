"""Runs on a thread's stored journal. They outlive their clients, and this process."""
