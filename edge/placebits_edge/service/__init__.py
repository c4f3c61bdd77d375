"""The phone as a gRPC service: photos in, landmarks out."""
