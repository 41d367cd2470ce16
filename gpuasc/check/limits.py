"""What a check says when a launch was too large for it, with the limit that would do."""

from __future__ import annotations

OUT_OF_MEMORY = "the check ran out of memory, so these are only the findings so far; check a smaller case"
