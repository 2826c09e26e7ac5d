"""`python -m prognosa`."""

from prognosa.cli import main

raise SystemExit(main())
