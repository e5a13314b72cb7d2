"""What the user asks for, as typed settings from Hydra's overrides; and the plan that follows."""
