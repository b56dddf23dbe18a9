"""The networks, one file for each family with its presets and registration; their specs; and loading them."""
