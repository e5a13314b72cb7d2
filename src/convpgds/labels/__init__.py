"""What labels and seeds teach: the teacher, the classifiers and their calibration."""
