"""What phone and cloud must agree on: photos, features, codebooks and geography."""
