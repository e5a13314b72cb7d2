Business: [company, profit, stocks]
Sci/Tech: [technology, software, science]
Sports: [game, team, season]
World: [president, minister, war]
