"""From a file to `Rows`: one value or vector for each sample, with its id and a record of how it was read.

    file -> table -> roles -> rows

`formats` opens a file by its suffix. `text` and the Arrow formats give a `Table` of `columns`, and `roles` says which
of them are the ids, the coordinates and the partition. `arrays` and `anndata_files` go by their entries' `names`.
`values` checks what is in memory, and `labels` numbers the clusters or classes of a column.
"""
