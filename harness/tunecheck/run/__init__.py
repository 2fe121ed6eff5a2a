"""Plans, their execution, and the verdicts on what was observed."""
