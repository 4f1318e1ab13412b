"""``python -m headwise``."""

from headwise.cli.main import main

main()
