"""Files as people save them, read as text or as rows. Documents and judgements both come so."""
