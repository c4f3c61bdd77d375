"""From a phone to the cloud and back: radio states, cells, TCP, TLS and HTTP/2."""
