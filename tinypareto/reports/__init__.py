"""What people read. Reports take a run folder and nothing else."""
