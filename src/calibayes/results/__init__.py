"""What the calls return, and how it is printed and plotted."""
