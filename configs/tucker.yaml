# convpgds tucker out=runs/example
# convpgds tucker data.path=counts.csv 'data.modes=[taxon,subject,day]' 'core=[15,3,3]' out=runs/gut

out: ???             # folder for the report, metrics, factors, core and checkpoint
overwrite: false     # replace a run that is already in `out`
resume: null         # a checkpoint to finish or extend; it holds the data and the settings

data:
  path: null         # a long table (.csv .tsv .jsonl .parquet .xlsx), .npy or .tns; null: an example
  modes: null        # the columns that index the tensor; for .npy and .tns, optional names
  count: count       # the column of counts, where blank is missing; null: each row is one event
  sample: null       # the modes that identify one sample or fibre, such as [subject,day]
  absent_samples: zero  # a sample with no row at all is `zero` or `missing`
  time: null         # the mode that the report plots as time; null: one named day, month, date...
  group: null        # a column, such as diet, by which the report colours one mode's labels
  metadata: null     # a table with that column and that mode's, if they are not in data.path
  encoding: utf-8

core: null           # the most components in each mode: [15,3,3], or one number; null: up to 20
sampler: motif       # or a baseline: `naive` (the same model) or `dense` (every entry on)
hurdle_factors: false  # let loadings be exactly 0 too
expected_active: 10  # prior mean of the number of active entries; the data soon outweighs it
core_shape: 1.0      # gamma shape of an active entry
factor_shape: 0.1    # gamma shape of a loading; smaller gives sparser components

warmup: 1000         # sweeps that search for the core and are then discarded
sweeps: null         # sweeps after warm-up; null: 500, or with `resume` the checkpoint's
thin: 10             # keep one draw in this many
chains: 1
seed: 0
progress: true       # show a progress bar on a terminal

heldout: 0.1         # share of the tensor hidden from the fit and scored; 0 fits all of it
heldout_unit: cells  # or `samples`: whole samples or fibres, as data.sample defines them
heldout_max_cells: 100000  # the share is lowered to hold out no more than this
