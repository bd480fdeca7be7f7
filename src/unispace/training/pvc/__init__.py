"""PVC (Huang, Hu, Zhou, Lv and Peng, 2020): cluster two views of which only some rows are known to correspond."""
