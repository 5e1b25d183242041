"""`python -m bitlore`."""

from bitlore.cli import main

raise SystemExit(main())
