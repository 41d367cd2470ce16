"""An operator's folder: its definition, its tiling, its build settings and its launch."""
