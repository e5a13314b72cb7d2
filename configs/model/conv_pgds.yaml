defaults: [bi_conv_pgds, _self_]

directions: 1
