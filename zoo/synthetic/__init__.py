"""Generated scenes, and the small sets of records that the `demo` presets learn."""
