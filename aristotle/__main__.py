import sys

from aristotle.app.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
