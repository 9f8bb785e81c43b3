"""Wiring Quoth into the programs that host agents, by editing their settings files."""
