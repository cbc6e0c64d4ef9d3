"""Reading videos and cameras, and writing videos."""
