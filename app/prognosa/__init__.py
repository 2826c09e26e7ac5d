"""The program: command line, main window, session and background jobs."""
