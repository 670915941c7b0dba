"""What a shipped model says about raw samples: one file a task, beside its `templates/decoders/TASK.j2`."""
