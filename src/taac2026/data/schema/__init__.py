"""Finding what each column of a table means, and holding other tables to that."""
