"""From photos to a published index, and changes to one."""
