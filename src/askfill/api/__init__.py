"""The public calls: where ids become positions, and positions ids again."""
