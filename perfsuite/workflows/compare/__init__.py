"""The verdict on a change. `workflow.compare` is the way in."""
