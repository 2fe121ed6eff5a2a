"""What is kept between runs: unpacked wheels and results."""
