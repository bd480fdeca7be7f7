"""JULE (Yang, Parikh and Batra, 2016): merge clusters, train on them, and repeat."""
