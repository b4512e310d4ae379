"""Every read, written once. The commands, the API and the console only parse and print."""
