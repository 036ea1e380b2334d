"""The experiments of Szummer & Ranzato's talk, "Deep networks for information retrieval"."""
