"""Plain text: sentences, scripts, search terms, dates, person, filler and quotations."""
