"""What the keyword index tells about all the documents that match: masks, counts and orders."""
