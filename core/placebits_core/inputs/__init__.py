"""The collections and tables that users bring."""
