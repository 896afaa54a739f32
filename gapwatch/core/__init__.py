"""What every feature uses: time, errors, text, files, charts and the terminal."""
