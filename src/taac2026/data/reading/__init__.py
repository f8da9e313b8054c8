"""Files and frames in, shards of typed batches out. `data.source` joins them into one table."""
