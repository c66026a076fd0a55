"""What each command finds: results gathered for a report, each with a summary for JSON."""
