"""The search for missing barriers, after OZZ."""
