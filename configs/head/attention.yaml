_target_: convpgds.networks.heads.AttentionHead
attention_size: 32
