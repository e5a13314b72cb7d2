_target_: convpgds.networks.heads.MeanHead
