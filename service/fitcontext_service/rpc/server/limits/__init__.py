"""What keeps a worker's memory and threads bounded, and large calls out of the way of small ones."""
