"""``python -m groundswell``."""

from groundswell.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
