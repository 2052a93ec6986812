"""`/api/v1`: durable runs, threads, approvals, calls and grants."""
