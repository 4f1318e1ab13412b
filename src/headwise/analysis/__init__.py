"""What a pose table says about each person: summaries, nods and shakes, and the report."""
