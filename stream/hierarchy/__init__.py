"""The hierarchical pose model of Lillo, Niebles and Soto (CVPR 2016), made incremental."""
