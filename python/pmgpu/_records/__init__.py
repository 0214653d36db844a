"""Logs and keyed stores."""
