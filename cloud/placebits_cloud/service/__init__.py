"""The cloud as a gRPC service."""
