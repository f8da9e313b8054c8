"""Every setting, declared once. Nothing here imports more than the standard library and TOML."""
