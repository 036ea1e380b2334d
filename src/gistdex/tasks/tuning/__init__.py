"""Learning to rank from judgements or from clicks."""
