"""From a stored result to the small tables that pages draw and offer for download."""
