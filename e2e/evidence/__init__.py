"""What lineage proves, what it leaves unknown, and where levels of sensitivity go."""
