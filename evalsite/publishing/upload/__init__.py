"""`publish`: sending the built site to its target without losing what is there."""
