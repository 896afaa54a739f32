"""`gapwatch backtest`."""
