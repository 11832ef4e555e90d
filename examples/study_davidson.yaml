# Davidson's tweets with default settings and no balancing. See docs/results.md.
data: {preset: davidson}
grid:
  model:
    - linear
    - cnn
    - bilstm_attention
seeds: 3
metric: mcc
