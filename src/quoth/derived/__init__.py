"""What is made from messages, and the queue in which a human reviews it."""
