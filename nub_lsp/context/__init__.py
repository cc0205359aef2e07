"""What the model is told besides the conversation, and how much room it takes."""
