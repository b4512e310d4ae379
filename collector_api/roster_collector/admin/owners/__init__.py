"""What employees are asked, told and ask for. `integrations.mail` does the writing to them."""
