# ELEC product reviews; data.path is elec2.tar.gz or its folder. Not measured.
defaults: [file, _self_]

name: elec
