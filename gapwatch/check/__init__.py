"""`gapwatch check`, and the two commands that share its judgement: `diagnose` and `backtest`."""
