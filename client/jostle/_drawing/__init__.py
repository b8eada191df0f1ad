"""What lies behind `Screen`: turns a room into frames for the page's painter."""
