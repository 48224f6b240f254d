"""The best variant for each shape, beside the vendor's library."""
