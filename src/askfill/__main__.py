"""``python -m askfill``."""

from askfill.cli.main import run

if __name__ == "__main__":
    run()
