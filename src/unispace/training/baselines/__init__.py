"""What the PVC supplement compares with: align by autoencoders and the Hungarian method, then use a kind of CCA."""
