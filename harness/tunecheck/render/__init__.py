"""Reports as text, JSON, JUnit and Markdown."""
