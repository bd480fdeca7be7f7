"""From rows to a `Sweep`: runs of the same samples, and what the user knows of them, all in one order.

`loading` shows the steps. `folders`, `listings` and `pairs` find the runs, `alignment` matches their rows, and `sweep`
puts them together.
"""
