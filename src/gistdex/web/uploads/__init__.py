"""Files that the page sends, from their arrival to the report of what was stored."""
