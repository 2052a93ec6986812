"""What must survive a crash: approval records, intents and results."""
