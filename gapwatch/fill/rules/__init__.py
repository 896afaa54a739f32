"""The rules that decide what `fill` may send."""
