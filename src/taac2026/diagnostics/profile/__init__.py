"""What a data set holds, and what each of its fields says about the label."""
