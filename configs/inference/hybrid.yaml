method: hybrid
