"""One module for each part of the page: report.json in, blocks out."""
