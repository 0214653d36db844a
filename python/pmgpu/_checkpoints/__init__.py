"""Checkpoints of nested state."""
