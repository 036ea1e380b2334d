"""The formats that hold rows. Documents, labels and judgements all come so."""
