"""How Sayso holds up under many streams, long runs, much data and time."""
