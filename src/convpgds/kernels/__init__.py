"""Random draws and hot loops behind one interface."""
