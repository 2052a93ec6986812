"""Threads as a front end drives them: by an id of its own, and with a history that proves nothing."""
