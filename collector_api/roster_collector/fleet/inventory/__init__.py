"""What the collector remembers of devices, servers and installs."""
