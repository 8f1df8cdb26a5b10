"""From series to the points that are clustered: the default encoder, the published one, and their network."""
