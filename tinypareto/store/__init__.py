"""The run folder: its records, its lock and its atomic writes."""
