"""What an author's commands do."""
