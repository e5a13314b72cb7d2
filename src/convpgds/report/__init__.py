"""The HTML report of a text model, and its figures."""
