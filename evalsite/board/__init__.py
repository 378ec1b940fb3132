"""The leaderboard's data: scores, ranks and releases, made from the grades in the database."""
