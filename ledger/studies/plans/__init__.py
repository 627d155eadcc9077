"""What is registered: a protocol of trials with its analysis plan, or the plan of an evaluation."""
