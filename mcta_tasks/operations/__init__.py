"""What goes on round a run: publishing, the last gate, erasure, pruning and explaining."""
