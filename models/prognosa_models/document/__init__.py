"""What a result looks like, apart from any renderer: tables, figures and number formats."""
