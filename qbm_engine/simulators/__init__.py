"""Classical simulators of circuits."""
