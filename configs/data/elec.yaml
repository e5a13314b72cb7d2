# ELEC product reviews; data.path is elec2.tar.gz or its folder. Not measured.
name: elec
