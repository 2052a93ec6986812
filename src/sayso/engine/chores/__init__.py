"""What all work in the background shares: waking it, pacing it, and outlasting a fault of the store."""
