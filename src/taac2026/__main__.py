import sys

from taac2026.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
