"""The script of both frozen programs."""

from prognosa.frozen import main

raise SystemExit(main())
