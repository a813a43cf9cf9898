"""Files to events: `files` finds logs, `formats` reads their cells, `events` says what those mean."""
