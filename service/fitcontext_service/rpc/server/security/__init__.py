"""Who may call and over what: tokens, certificates and their rotation."""
