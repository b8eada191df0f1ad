"""What the editor is made of: its libraries, the names that it completes, and its projects."""
