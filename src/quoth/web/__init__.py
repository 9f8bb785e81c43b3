"""The site for the owner, and the JSON API for agents."""
