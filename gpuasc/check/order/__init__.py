"""Happens-before: which accesses are ordered, within a core and between cores."""
