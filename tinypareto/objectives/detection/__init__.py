"""Boxes around objects in an image: SSD (Liu et al., 2016), SSDLite (Sandler et al., 2018) and a heat map."""
