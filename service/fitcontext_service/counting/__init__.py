"""What a request costs: tokenizers, media prices and the model table."""
