"""What both gRPC services and their callers share: addresses, security, workers and metrics."""
