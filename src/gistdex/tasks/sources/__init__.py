"""Managing what an index is made from: adding, listing, updating, following and deleting."""
