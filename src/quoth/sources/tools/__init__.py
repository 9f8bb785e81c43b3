"""Reading tools that several sources share."""
