"""What the centre of the window shows. The only code that uses pyqtgraph."""
