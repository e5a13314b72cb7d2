# Lightning's names. Add any other argument of its Trainer with `+trainer.name=value`.
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto
precision: 32-true  # bf16-mixed runs the encoder and head in bfloat16
max_steps: null  # null scales with the corpus
max_epochs: null
max_time: null  # such as "00:00:30:00" for 30 minutes
val_check_interval: null  # steps between validations and checkpoints; null is five a run
log_every_n_steps: 10
enable_progress_bar: true
