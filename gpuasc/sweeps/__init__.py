"""Checking an operator at many sizes."""
