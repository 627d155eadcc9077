"""Items as people read them: prompts, answers, flips and suspect labels."""
