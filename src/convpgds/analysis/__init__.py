"""What users ask of a model: scores, explanations and tables."""
