"""Query rewriting: spelling, acronyms, synonyms and expansion."""
